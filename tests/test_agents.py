"""The MCP server with the SDK's own client, and Kimina's API with its own."""

import re
from contextlib import asynccontextmanager

import httpx2
import pytest
import typing_extensions
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bestfirst.apps.mcp import calls
from bestfirst.apps.mcp.tools import Tools
from lake_project import build, write
from support import ENDLESS, keys, lean_complaints, running
from warm import LAKEFILE, machine, over_stdio, said

HOLE = "theorem t (a b : Nat) : a + b = b + a := by\n  sorry\n"


@pytest.fixture(scope="module")
def keyed(environment, tmp_path_factory):
    with running(tmp_path_factory.mktemp("keyed"), api_keys=keys(ann={}, bob={})) as server:
        yield server


@pytest.fixture(scope="module")
def here(environment):
    with machine(environment.toolchain) as made:
        yield made


@asynccontextmanager
async def over_http(server, key="ann"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=90) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
    ):
        yield client


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_each_tool_answers(transport, here, keyed, environment, tmp_path):
    async with over_http(keyed) if transport == "http" else over_stdio(here, tmp_path) as client:
        tools = (await client.list_tools()).tools
        writers = {tool.name for tool in tools if not tool.annotations.read_only_hint}
        assert writers - {"edit", "build"} == {"prove", "wait", "cancel"}
        assert ("edit" in writers) == ("build" in writers) == (transport == "stdio")
        proved = re.search(r"```lean\n(.*)```", await said(client, "prove", source=HOLE), re.S)[1]
        assert lean_complaints(environment, proved) == []
        assert (await said(client, "verify", source=proved)).startswith("valid")
        assert (await said(client, "verify", source=HOLE)).startswith("not valid")
        broken = HOLE.replace("sorry", "exact Nat.add_commute a b")
        assert "+   exact Nat.add_comm a b" in await said(client, "prove", source=broken)
        false = HOLE.replace("a + b =", "a - b =")
        assert "False for a = " in await said(client, "counterexample", source=false)
        two = "def oops : Nat := true\nexample : True := sorry\n" + HOLE
        tried = await said(client, "try_tactics", source=two, line=4, tactics=["omega", "rfl"])
        assert "`omega`: closes the goal\n\n`rfl`: error" in tried
        assert "Nat.add_comm" in await said(client, "find_lemmas", source=HOLE)
        assert "Nat.le_refl" in await said(client, "find_lemmas", source=HOLE, like="Nat.le_rfl2")
        assert "Give either" in await said(client, "prove")
        assert (await said(client, "wait", job="../metrics")).startswith("Error")


LOOKED_AT = """\
/-- Twice the number. -/
def dbl (n : Nat) := n + n
theorem dbl_le (a b : Nat) (h : a ≤ b) : dbl a ≤ dbl b ∧ True := by
  constructor
  · unfold dbl
    exact nothing
  · trivial
theorem open_one (a : Nat) : dbl a ≤ dbl (a + 1) := sorry
"""


@pytest.mark.parametrize(
    ("tool", "arguments", "wanted"),
    [
        ("messages", {}, ["Line 6: error: Unknown identifier", "Line 8, open_one", "⊢ dbl a"]),
        ("try_tactics", {"line": 6, "tactics": ["omega"]}, ["⊢ a + a ≤ b + b", "closes the goal"]),
        ("try_tactics", {"line": 3, "tactics": []}, ["⊢ dbl a ≤ dbl b ∧ True"]),
        ("try_tactics", {"line": 2, "tactics": []}, ["Error: ", "in no theorem"]),
        ("run_code", {"code": "#eval dbl 21\n#check dbl"}, ["Line 1: info: 42", "dbl (n : Nat)"]),
        ("look_up", {"name": "dbl"}, ["Twice the number.", "def dbl (n : Nat) := n + n"]),
        ("look_up", {"name": "List.isPerm_iff_perm.mpr"}, ["does not exist", "List.isPerm_iff."]),
        ("look_up", {}, ["3: theorem dbl_le (a b : Nat)", "dbl (a + 1)  -- sorry"]),
        ("find_lemmas", {"like": "(_ ++ _ : List _).length"}, ["List.length_append"]),
        ("find_lemmas", {"like": "dbl"}, ["dbl_le (a b"]),
        ("find_lemmas", {"like": "reverse append"}, ["List.reverse_append"]),
        ("find_lemmas", {"line": 8}, ["dbl_le (a b"]),
    ],
)
async def test_a_file_is_looked_at(keyed, tool, arguments, wanted):
    async with over_http(keyed) as client:
        reply = await said(client, tool, source=LOOKED_AT, **arguments)
    assert [text for text in wanted if text not in reply] == [], reply


async def test_only_stdio_names_paths_and_it_writes_only_when_asked(
    here, keyed, environment, tmp_path
):
    text = "import Demo.Base\ntheorem t : limit < 4 := sorry\n"
    files = {"lakefile.toml": LAKEFILE, "Demo.lean": text, "Demo/Base.lean": "def limit := 3\n"}
    build(environment, project := write(tmp_path, files))
    file = project / "Demo.lean"
    async with over_http(keyed) as client:
        assert "cannot read your files" in await said(client, "prove", path=str(file), write=True)
    async with over_stdio(here, project) as client:
        assert "write=true" in await said(client, "prove", path="Demo.lean")
        assert (await said(client, "prove", source=text)).startswith("proved")
        assert file.read_text() == text
        assert "now has" in await said(client, "prove", path="Demo.lean", write=True)
        assert (await said(client, "verify", path="Demo.lean")).startswith("valid")
        assert here.run(project, "bestfirst", "undo").returncode == 0
        assert file.read_text() == text
        edited = await said(client, "edit", path="Demo.lean", old="sorry", new="by rfl")
        assert ("Line 2: error" in edited, file.read_text()) == (
            True,
            text.replace("sorry", "by rfl"),
        )
        assert "occurs 0 times" in await said(client, "edit", path="Demo.lean", old="?", new="")
        assert here.run(project, "bestfirst", "undo").returncode == 0
        assert file.read_text() == text
        await said(client, "edit", path="Demo/Base.lean", old="3", new="true + 1")
        for tool in ("verify", "messages", "prove"):
            assert "Call `build`" in await said(client, tool, path="Demo.lean")
        assert "Mend first:\n- Demo.Base" in await said(client, "build", path="Demo.lean")
        await said(client, "edit", path="Demo/Base.lean", old="true", new="4")
        assert await said(client, "build", path="Demo.lean") == "Its imports are built."
        assert "Line 2, t: false" in await said(client, "prove", path="Demo.lean")


async def test_counterexample_says_only_what_is_known(keyed):
    text = """\
theorem foo (n : Nat) : n * n = n := sorry
theorem bar (n : Nat) : n * n = n := sorry
theorem inner (a b : Nat) (h : a ≤ b) : a < b + 1 := by
  have k : a < b := sorry
  omega
"""
    async with over_http(keyed) as client:
        foo, bar, inner, *_ = (await said(client, "counterexample", source=text)).split("\n")
    assert (foo, bar) == ("Line 1, foo: False for n = 2", "Line 2, bar: False for n = 2")
    assert "The statement may still be true" in inner


async def test_counterexample_says_that_the_portable_backend_tests_nothing(here, tmp_path):
    async with over_stdio(here, tmp_path, BESTFIRST_LEAN_BACKEND="portable") as client:
        reply = await said(client, "counterexample", source="theorem x (n : Nat) : n = 1 := sorry")
    assert ("Not tested" in reply, "weaker than the worker's" in reply) == (True, True)


async def test_mcp_is_under_the_services_keys(keyed):
    assert keyed.http.post("/mcp", json={}).status_code == 401
    body, ann = {"source": HOLE}, {"Authorization": "Bearer ann"}
    job = keyed.http.post("/prove", json=body, headers=ann).json()["id"]
    async with over_http(keyed) as own, over_http(keyed, "bob") as other:
        assert (await said(own, "wait", job=job)).startswith("proved")
        assert (await said(other, "wait", job=job)).startswith("Error")


async def test_a_long_job_gives_its_id_to_wait_on_or_cancel(server, monkeypatch):
    class Direct:
        files = None

        async def service(self, context, file):
            return calls.Service(calls.httpx.AsyncClient(base_url=server.url, timeout=None), None)

    monkeypatch.setattr(calls, "CALL_SECONDS", 1)
    async with Client(Tools(Direct()).server()) as client:
        reply = "Call again"
        while "Call again" in reply:  # on a busy machine, even submitting takes that long
            reply = await said(client, "prove", source=ENDLESS, seconds=600)
        job = re.search(r'job="(\w+)"', reply)[1]
        assert "Still working" in await said(client, "wait", job=job)
        assert await said(client, "cancel", job=job) == "The job is cancelled."


def test_kiminas_client_works_unchanged(keyed, monkeypatch):
    # On Python 3.11 it cannot be imported with the standard one, which pydantic refuses.
    monkeypatch.setattr("typing.TypedDict", typing_extensions.TypedDict)
    from kimina_client import KiminaClient

    client = KiminaClient(f"{keyed.url}/kimina", api_key="ann")
    expected = {
        HOLE.replace("sorry", "omega"): "valid",
        "#eval 1 + 1": "valid",
        HOLE: "sorry",
        HOLE.replace("sorry", "admit"): "sorry",
        HOLE.replace("sorry", "rfl"): "lean_error",
        "theorem t : 1 = 2": "lean_error",
        "import Nowhere": "lean_error",
    }
    results = client.check(list(expected), show_progress=False).results
    assert [result.analyze().status for result in results] == list(expected.values())
    assert results[2].response["sorries"][0]["pos"] == {"line": 2, "column": 2}
    assert results[4].response["messages"][0]["endPos"] == {"line": 2, "column": 5}
    (slow,) = client.check("#eval IO.sleep 60000", timeout=1, show_progress=False).results
    assert (slow.analyze().status, client.health()) == ("timeout_error", {"status": "ok"})

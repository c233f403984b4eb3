"""One table of results, through the terminal, MCP, the tactic, `bench` and the page."""

import json
import shutil

import pytest
from playwright.async_api import async_playwright

from lake_project import write
from language_server import project_with_tactic
from support import running
from warm import machine, over_stdio, said

# Each row has a text, and what every surface must say of it.
TABLE = {
    "typo": ("theorem typo (h : limt = 3) : limt + 0 = 3 := by sorry\n", "`limt`"),
    "false": ("theorem no (n : Nat) : n * n = n := by sorry\n", "n = 2"),
    "conditional": (
        "opaque P : Nat → Prop\ntheorem all : ∀ n, P n := by sorry\n"
        "theorem one : P 1 := by sorry\n",
        "rests on a `sorry`",
    ),
    "naturals": ("theorem nat (f : ℕ → ℕ) : f = f := by sorry\n", "`Nat`"),
}
SANDBOX, CHECK = "No sandbox: ", "Check: kernel, on Lean "
SECONDS = "3"


@pytest.fixture(scope="module")
def here(environment, tmp_path_factory):
    """A machine whose bubblewrap fails, as on Ubuntu 24.04."""
    folder = write(
        tmp_path_factory.mktemp("bin"), {"bwrap": "#!/bin/sh\necho denied >&2\nexit 1\n"}
    )
    (folder / "bwrap").chmod(0o755)
    with machine(environment.toolchain) as made:
        made.variables["PATH"] = f"{folder}:{made.variables['PATH']}"
        yield made


def assert_all_said(replies, *notices):
    for (_, words), reply in zip(TABLE.values(), replies, strict=True):
        assert words in reply
    assert all(notice in reply for notice in notices for reply in replies[:3]), replies


def test_the_terminal(here, tmp_path):
    write(tmp_path, {f"{name}.lean": text for name, (text, _) in TABLE.items()})
    prove = "bestfirst", "prove", "--seconds", SECONDS
    runs = [here.run(tmp_path, *prove, f"{name}.lean") for name in TABLE]
    assert [run.returncode for run in runs] == [0, 1, 1, 2]
    assert_all_said([run.stderr for run in runs], SANDBOX, CHECK)


async def test_mcp(here, tmp_path):
    async with over_stdio(here, tmp_path) as client:
        replies = [await said(client, "prove", source=t, seconds=3) for t, _ in TABLE.values()]
        verified = await said(client, "verify", source=TABLE["typo"][0].replace("sorry", "omega"))
    assert_all_said(replies, SANDBOX, CHECK)
    assert all(words in verified for words in ("`limt`", SANDBOX, CHECK, "4.34.1"))


def test_the_tactic(here, tmp_path):
    """The user's own Lean checks its proof, so it names no check of ours."""
    project, replies = project_with_tactic(here, tmp_path, ""), []
    for text, _ in TABLE.values():
        called = "bestfirst".join(text.rsplit("sorry", 1))
        (project / "Demo.lean").write_text(f"import Bestfirst\n{called}")
        path = f"PATH={here.variables['PATH']}"  # Lake puts the toolchain's bubblewrap first
        replies.append(here.run(project, "lake", "env", "env", path, "lean", "Demo.lean").stdout)
    assert_all_said(replies, SANDBOX)


def test_bench(here, tmp_path):
    rows = [json.dumps({"name": name, "source": text}) for name, (text, _) in TABLE.items()]
    write(tmp_path, {"rows.jsonl": "\n".join(rows)})
    words = "bench", "rows.jsonl", "--seconds", SECONDS, "--out", "out.jsonl"
    run = here.run(tmp_path, "bestfirst", *words)
    assert all(words in run.stderr for words in ("`limt`", SANDBOX, CHECK)), run.stderr
    assert_all_said([(tmp_path / "out.html").read_text()] * len(TABLE), SANDBOX, CHECK)


async def test_the_page(here, tmp_path, monkeypatch):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    monkeypatch.setenv("PATH", here.variables["PATH"])
    replies = []
    with running(tmp_path) as server:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=program)
            for text, _ in TABLE.values():
                page = await browser.new_page()
                await page.goto(f"{server.url}/#job={server.prove(text, 3)['id']}")
                await page.locator("#notes", has_text=CHECK).wait_for()
                replies.append(await page.locator("body").inner_text())
    assert_all_said(replies, SANDBOX, CHECK)

"""Editors' requests against the real service. Plain `lean` judges what is suggested."""

import textwrap

import pytest

from bestfirst.tactic.editors.prompts import read_prompt
from bestfirst.tactic.editors.routes import as_one_tactic
from support import cases, lean_complaints, running

COMMUTES = "a b : Nat\n⊢ a + b = b + a"


def suggest(api, state, **fields):
    reply = api.post("/tactic", json={"state": state, **fields})
    assert reply.is_success, reply.text
    return reply.json()["tactics"]


@pytest.mark.parametrize("case", cases("editors"), ids=lambda case: case["name"])
def test_the_first_suggestion_of_each_dialect_closes_the_goal(api, environment, case):
    found = api.post(case["path"], json=case["body"]).json()
    for key in case["reply"].split("."):
        found = found[0 if key == "*" else key]
    assert found.startswith(case.get("prefix", ""))
    text = f"{case['statement']} := by\n{textwrap.indent(found, '  ')}"
    assert lean_complaints(environment, text) == []


def test_closing_tactics_come_first_and_failing_ones_are_dropped(api):
    found = suggest(api, COMMUTES, n=20)
    outcomes = [each["outcome"] for each in found if each["outcome"]]
    assert outcomes == sorted(outcomes) and {*outcomes} == {"closed", "open"}
    assert "rfl" not in [each["tactic"] for each in found]


def test_a_goal_about_unknown_names_gets_untried_suggestions(api):
    found = suggest(api, "n : Nat\n⊢ double n = n + n", n=20)
    assert {each["outcome"] for each in found} == {None}
    assert "simp [double]" in [each["tactic"] for each in found]


def test_the_file_makes_its_own_names_known(api):
    context = "import LLMlean\r\ndef double (n : Nat) := n + n\r\n"
    context += "example (n : Nat) : double n = n + n := by\r\n  "
    assert suggest(api, "n : Nat\n⊢ double n = n + n", context=context)[0]["outcome"] == "closed"


DOUBLE = "def double (n : Nat) := n + n\n"
STATEMENT = "theorem t (n : Nat) : double n = n + n :="


def llmlean_bundle(declarations, history):
    blocks = {
        "Available declarations (3 included; 0 omitted)": declarations,
        "Current declaration (unfinished target)": f"-- Target: t\n{STATEMENT}",
        "Recent source/proof history before the hole": history,
    }
    fenced = (f"{title}:\n```lean\n{text}\n```" for title, text in blocks.items())
    return "\n\n".join(["Reference context only.", *fenced])


@pytest.mark.parametrize(
    "reference",
    [
        f"{DOUBLE}{STATEMENT} by\n  ",
        llmlean_bundle("", f"{DOUBLE}{STATEMENT} by\n  "),
        llmlean_bundle(
            "def double : Nat → Nat := fun n => n + n\n\ntheorem old : double 0 = 0\n\n"
            "def size : Tree → Nat := fun t => Tree.brecOn t ⋯",
            "by\n  ",
        ),
    ],
    ids=["bare file", "file in a bundle", "summary"],
)
def test_llmleans_reference_makes_the_files_names_known(api, environment, reference):
    prompt = f"Context (reference only; do not repeat):\n{reference}\n\n"
    prompt += "Current goals and local hypotheses:\nn : Nat\n⊢ double n = n + n\n\n"
    prompt += "Fill only the tactic hole."
    asked = read_prompt(prompt, whole=False)
    assert suggest(api, asked.state, context=asked.context)[0]["outcome"] == "closed"
    reply = api.post("/v1/responses", json={"model": "bestfirst", "input": prompt}).json()
    proof = reply["output"][0]["content"][0]["text"]
    assert lean_complaints(environment, f"{DOUBLE}{STATEMENT} by\n  {proof}") == []


def test_no_suggestion_names_an_inaccessible_variable(api, environment):
    for each in suggest(api, "a✝ : Bool\n⊢ (a✝ && a✝) = a✝", n=6):
        steps = textwrap.indent(f"intro _\n{each['tactic']}\nall_goals sorry", "  ")
        complaints = lean_complaints(environment, f"example : ∀ a, (a && a) = a := by\n{steps}")
        assert all("sorry" in complaint for complaint in complaints), each


def test_a_series_of_identical_requests_gets_different_suggestions(api):
    body = {"prompt": "x y : Nat\n⊢ x * y = y * x:::", "options": {"stop": ["[/TAC]"]}}
    replies = [api.post("/api/generate", json=body).json()["response"] for _ in range(5)]
    assert len(set(replies)) == 5


@pytest.mark.parametrize("tactic", ["constructor\n· trivial\n· trivial", "skip; trivial"])
def test_a_sequence_becomes_one_tactic(environment, tactic):
    text = (
        f"example : True ∧ 1 = 1 := by\n  skip <;>\n{textwrap.indent(as_one_tactic(tactic), '  ')}"
    )
    assert as_one_tactic(tactic).startswith("(") and lean_complaints(environment, text) == []


def test_a_tagged_prompt_gives_its_last_goal_file_and_prefix():
    example = "[CTX]\nold\n[/CTX]\n[STATE]\n⊢ False\n[/STATE]\n[TAC]\nno\n[/TAC]\n"
    prompt = f"{example}[CTX]\nfile\n[/CTX]\n[STATE]\n{COMMUTES}\n[/STATE]\n[TAC]\nrw"
    asked = read_prompt(prompt.replace("\n", "\r\n"), whole=False)
    assert (asked.state, asked.context, asked.prefix) == (COMMUTES, "file", "rw")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "state"),
        ({"state": "no goal"}, "⊢"),
        ({"state": "⊢ True", "n": 0}, "n:"),
        ({"state": "⊢ True\0"}, "NUL"),
        ({"messages": [], "stream": True}, "stream"),
        ({"prompt": 3}, "prompt"),
    ],
)
def test_bad_requests(api, body, cause):
    reply = api.post("/tactic", json=body)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_the_tactic_service_runs_alone_without_lean(tmp_path):
    with running(tmp_path, "tactic", lean="/nowhere") as server:
        assert "omega" in [each["tactic"] for each in suggest(server.http, COMMUTES)]
        assert server.http.get("/v1/models").json()["data"][0]["id"] == "bestfirst"
        assert server.descendants() == []

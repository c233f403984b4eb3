"""A reasoning model with tools. Its replies are scripted, and Lean and the prover are real."""

import asyncio
import re

import pytest
from starlette.responses import JSONResponse

from bestfirst.core.runtime.tasks import background
from bestfirst.search.agent import declarations, loop
from bestfirst.search.agent.workspace import Workspace
from reasoner import DEFINITIONS, GENERAL, TWICE, fenced, planner_at, work_on
from standin import serving
from support import Scripted, lean_complaints
from tool_caller import HANG, ToolCaller, call

LEMMA = """\
/-- Two reversals, onto any list. -/
theorem onto_onto (as bs : List Nat) : onto (onto as bs) [] = onto bs as := by
  sorry"""
PROOF = "simp [onto_onto, onto]"
SOLUTION = call("write", declarations=LEMMA, proof=PROOF)
both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


async def converse(verifier, model, api="openai", settings=None, **fields):
    """The rules can only do the lemma's induction, so nothing is proved without the model."""
    policy = Scripted("induction as generalizing bs <;> simp_all [onto]")
    settings = {"planner_method": "tools", "planner_api": api} | (settings or {})
    async with serving(model), planner_at(model.url, **settings) as (settings, planner):
        fields = {"lemmas": "above", "budget": {"seconds": 60, "passes": 1}} | fields
        return await work_on(verifier, settings, [planner], policy=policy, **fields)


@both_apis
async def test_each_tool_answers_and_only_the_used_lemmas_stay(verifier, environment, api):
    unused = "def Alt (l : List Nat) := l = []\ntheorem spare : Alt [] := by\n  unfold Alt\n  rfl"
    script = [
        (call("run_code", code="#eval onto [1, 2] []"), "[2, 1]"),
        (call("look_up", name="onto"), "| x :: xs, acc => onto xs (x :: acc)"),
        (call("find_lemmas", query="List.reverse (List.reverse _)"), "List.reverse_reverse"),
        (call("write", declarations=unused), "spare: accepted."),
        (call("try_tactics", lemma="spare", before="rfl", tactics=["simp"]), "⊢ [] = []"),
        (call("write", declarations=LEMMA.replace("bs as :=", "as bs :=")), "onto_onto: FALSE"),
        (call("edit", old="= onto as bs", new="= onto bs as"), "onto_onto: "),
        (call("search"), "Still open: the goal"),
        (call("write", proof="exact onto_twice xs"), "onto_onto (as bs"),
        (call("look_up"), "induction as generalizing bs"),
    ]
    model = ToolCaller(*(each for each, _ in script), call("write", proof=PROOF))
    status, report = await converse(verifier, model, api)
    assert len(model.results) >= len(script) - 2  # the prover may mend the last proof itself
    for (_, wanted), result in zip(script, model.results, strict=False):
        assert wanted in result
    assert status == "proved"
    assert report.result.startswith(DEFINITIONS + "/-- Two reversals, onto any list. -/\nprivate ")
    assert ("Alt" in report.result, len(report.holes[0].lemmas)) == (False, 1)
    assert lean_complaints(environment, report.result) == []
    usage, count = report.usage, len(model.bodies)
    counts = usage.planner_tokens_in, usage.planner_tokens_cached, usage.planner_tokens_out
    assert counts in [(1000 * n, 600 * n, 50 * n) for n in (count, count - 1)]


@both_apis
async def test_the_conversation_only_grows_and_a_malformed_call_is_answered(verifier, api):
    faults = call("write", "{oops"), call("prove"), call("edit", old="a")
    model = ToolCaller(*faults, SOLUTION)
    status, _ = await converse(verifier, model, api)
    assert status == "proved"
    assert [result.split()[:3] for result in model.results[:3]] == [
        ["The", "call", "is"],
        ["There", "is", "no"],
        ["The", "call", "is"],
    ]
    first, second = (str(body["messages"][:-1]) for body in model.bodies[2:4])
    assert second.startswith(first.removesuffix("]"))
    if api == "anthropic":
        messages = model.bodies[3]["messages"]
        assert messages[1]["content"][0]["signature"] == "signed"
        assert ["cache_control" in str(each) for each in messages] == [True, *[False] * 5, True]


async def test_a_lemma_that_gets_a_new_helper_stays_above_its_users(verifier):
    lemmas = "theorem base : 1 = 1 := rfl\ntheorem user : 1 = 1 := base"
    again = "theorem helper : 1 = 1 := rfl\ntheorem base : 1 = 1 := helper"
    calls = call("write", declarations=lemmas), call("write", declarations=again), call("look_up")
    model = ToolCaller(*calls, SOLUTION)
    await converse(verifier, model)
    assert "Unknown identifier" not in model.results[1]
    assert re.findall(r"private theorem (\w+)", model.results[2]) == ["helper", "base", "user"]


async def test_a_lemma_that_a_line_break_would_spoil_keeps_its_layout(
    verifier, environment, monkeypatch
):
    monkeypatch.setattr("bestfirst.core.lean_style.pieces", lambda line, *_: line.split("; "))
    long = "exact ⟨trivial, trivial, trivial, trivial, trivial, trivial, by rw [Nat.add_comm a b, "
    long += "Nat.add_comm b a]; omega⟩"
    statement = "True ∧ " * 6 + "a + b < a + b + 1"
    wide = f"theorem wide (a b : Nat) : {statement} := by\n  {long}"
    proof = f"have := wide 0 0\n{PROOF}"
    model = ToolCaller(call("write", declarations=f"{wide}\n{LEMMA}", proof=proof))
    status, report = await converse(verifier, model)
    assert (status, long in report.result) == ("proved", True)
    assert lean_complaints(environment, report.result) == []


async def test_the_model_is_told_why_the_final_check_refused_its_proof(verifier, monkeypatch):
    layouts = [lambda text: text + "\n  rfl", str]

    async def laid_out(_, needed):
        return list(map(layouts.pop(0), (each.text for each in needed)))

    monkeypatch.setattr(Workspace, "laid_out", laid_out)
    model = ToolCaller(SOLUTION, SOLUTION)
    status, _ = await converse(verifier, model)
    first, second = (body["messages"][0]["content"] for body in model.bodies[:2])
    assert status == "proved"
    assert second.startswith(f"{first}\nAn earlier proof did not count. ")


async def test_the_model_is_told_which_sorry_the_prover_left(verifier):
    lemma = """\
theorem both (as bs : List Nat) : onto as bs = as.reverse ++ bs ∧ ∃ n, 7 * n = 91 := by
  have easy : onto as bs = as.reverse ++ bs := by sorry
  have hard : ∃ n, n * 7 = 91 := by sorry
  exact ⟨easy, by simpa [Nat.mul_comm] using hard⟩"""
    model = ToolCaller(call("write", declarations=lemma), call("search"))
    await converse(verifier, model, budget={"seconds": 60, "passes": 1, "step_seconds": 20})
    told = "".join(model.results).partition("The first goal that it left is:")[2]
    assert told.partition("⊢ ")[2].startswith("∃ n, n * 7 = 91")


async def test_the_prompt_has_a_local_helper_s_signature_and_the_library_s_predicates(verifier):
    source = """\
def power (base n : Nat) : Nat :=
  let rec go : Nat → Nat | 0 => 1 | k + 1 => base * go k
  go n
theorem t (n : Nat) : [power 2 n, 2 ^ n].Pairwise Eq := by sorry"""
    model = ToolCaller()
    await converse(verifier, model, source=source)
    prompt = model.bodies[0]["messages"][0]["content"]
    assert "power.go (base : Nat) : Nat → Nat" in prompt
    assert "inductive Pairwise" in prompt or "List.Pairwise.cons" in prompt


async def test_inline_lemmas_become_steps_and_a_definition_is_refused(verifier, environment):
    model = ToolCaller(call("write", declarations="def one := 1"), SOLUTION)
    status, report = await converse(verifier, model, lemmas="inline")
    assert (status, report.holes[0].lemmas) == ("proved", [])
    assert "only theorems" in model.results[0]
    assert report.result.startswith(TWICE.removesuffix(" sorry\n"))
    assert lean_complaints(environment, report.result) == []


@pytest.mark.parametrize(
    "text",
    [
        "instance : Add Nat := ⟨(· * ·)⟩",
        "local instance (priority := high) fast : Add Nat := ⟨(· * ·)⟩",
        "@[instance] def fast : Add Nat := ⟨(· * ·)⟩",
        "@[simp] theorem tidy : 1 = 1 := rfl",
        "attribute [irreducible] onto",
        'notation "xs" => []',
        "macro_rules | `(onto $a $b) => `($a)",
        "def onto (a _ : List Nat) := a",
        "def List.onto (a _ : List Nat) := a",
        "def «xs» := 1",
        "open List",
        "open List in theorem fine : 1 = 1 := rfl",
        "variable (h : False)",
        "namespace Mine",
        "set_option debug.skipKernelTC true",
        "axiom cheat : False",
        "inductive Two | a | b deriving Inhabited",
        "class inductive Wrapped : Prop | mk",
        "def helper := go where @[simp] go := 1",
        "theorem runs : True := by run_tac pure ()",
        "#eval IO.println 1",
    ],
)
def test_nothing_is_added_that_could_reach_the_users_text(text):
    found = list(declarations.read(text, declarations.words_of(TWICE)))
    assert found
    assert all("left out" in str(each) for each in found if isinstance(each, Exception))
    assert [each for each in found if isinstance(each, declarations.Added)] == []


async def test_a_refused_declaration_costs_no_other(verifier, environment):
    hidden = 'def n := 1\n  notation "onto" => fun (a _ : List Nat) => a'
    tricks = ["instance : Append (List Nat) := ⟨fun a _ => a⟩", "def twice := 1", hidden]
    model = ToolCaller(call("write", declarations="\n".join([*tricks, LEMMA])), SOLUTION)
    status, report = await converse(verifier, model)
    assert status == "proved"
    assert [word for word in ("instance", "notation", "def n") if word in report.result] == []
    assert report.result.endswith(TWICE[len(DEFINITIONS) :].replace("sorry", report.holes[0].proof))
    assert lean_complaints(environment, report.result) == []


@both_apis
async def test_a_model_that_gives_up_is_quoted_and_not_asked_again(verifier, api):
    model = ToolCaller(call("give_up", reason="It is false\x1b\nfor []."))
    status, report = await converse(verifier, model, api)
    assert (status, len(model.bodies)) == ("not_proved", 1)
    assert report.holes[0].reason.endswith("(unchecked): It is false for [].")


@both_apis
async def test_a_loop_that_repeats_itself_is_ended(verifier, api):
    model = ToolCaller(*[call("look_up", name="onto")] * 20)
    status, _ = await converse(verifier, model, api)
    assert (status, len(model.bodies)) == ("not_proved", 4)
    assert "this very call" in model.results[-1]


@both_apis
async def test_the_token_limit_bounds_hidden_reasoning_too(verifier, api):
    model = ToolCaller(*(call("run_code", code=f"#eval {n}") for n in range(20)), output=9000)
    _, report = await converse(verifier, model, api, {"planner_job_tokens": 20_000})
    limits = [body.get("max_tokens") or body["max_completion_tokens"] for body in model.bodies]
    assert len(limits) == 3
    assert limits[0] < 20_000
    assert limits[1] < 20_000 - 9000
    assert "planner_job_tokens" in " ".join(report.warnings)


@both_apis
async def test_cancelling_the_job_ends_the_request(verifier, api):
    model = ToolCaller(call("write", declarations=LEMMA), HANG)
    async with background(converse(verifier, model, api)), asyncio.timeout(60):
        await model.asked.wait()
    assert model.left.is_set()


async def test_a_long_conversation_is_summarised(verifier, monkeypatch):
    monkeypatch.setattr(loop, "_LONGEST_CONVERSATION", 100)
    model = ToolCaller(
        call("write", declarations=LEMMA.replace("sorry", "skip\n  sorry")), SOLUTION
    )
    await converse(verifier, model)
    (message,) = model.bodies[1]["messages"]
    assert "theorem onto_onto" in message["content"]


@pytest.mark.parametrize(
    "refusal", ["This model does not support tools", "max_tokens is too large"]
)
async def test_a_model_without_tools_writes_drafts(verifier, refusal):
    draft = fenced(f"{GENERAL} := by sorry", "simp [general, onto]").replace(
        "∀ as bs : List Nat,", "∀ as bs,"
    )
    draft = draft.replace("by sorry", "by\n  intro as bs\n  sorry")
    model = ToolCaller(JSONResponse({"error": {"message": refusal}}, 400), draft)
    status, _ = await converse(verifier, model)
    first, second = model.bodies
    assert status == "proved"
    assert ("tools" in second) == ("tools" not in refusal)
    assert ("tools" in refusal) or second["max_completion_tokens"] < first["max_completion_tokens"]

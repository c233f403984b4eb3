"""Drafts on real Lean, with a loopback server that plays the model."""

import asyncio
import json
from contextlib import aclosing

import pytest
from starlette.responses import JSONResponse, StreamingResponse

from bestfirst.core.settings import Settings
from bestfirst.planner.extract import proof_in
from bestfirst.planner.whole_proof import WholeProofModel
from reasoner import (
    DEFINITIONS,
    GENERAL,
    TOO_HARD,
    TWICE,
    Reasoner,
    Watched,
    fenced,
    planned,
    work_on,
)
from standin import serving
from support import ENDLESS, lean_complaints

LEMMA = f"{GENERAL} := by\n  intro as\n  induction as with\n  | nil => simp [onto]\n"
RIGHT = LEMMA + "  | cons x r ih => simp [onto, ih]\nsimp [general, onto]"
FALSE = "have same : ∀ as, onto as [] = as := by sorry\nrw [same, same]"
SHORT = {"seconds": 40, "step_seconds": 1}


def event(**choice):
    return f"data: {json.dumps({'choices': [choice]})}\n\n"


def streamed(*events):
    return StreamingResponse(iter(events), media_type="text/event-stream")


class Babbler:
    """A reply that never ends, whatever limit it was given."""

    def __init__(self):
        self.started, self.stopped = asyncio.Event(), asyncio.Event()
        self.response = StreamingResponse(self._events(), media_type="text/event-stream")

    async def _events(self):
        try:
            while True:
                self.started.set()
                yield event(delta={"reasoning_content": "hmm " * 30})
                await asyncio.sleep(0.002)
        finally:
            self.stopped.set()


async def drafted(verifier, reasoner, settings=None, **fields):
    return await planned(verifier, reasoner, {"planner_method": None, **(settings or {})}, **fields)


async def test_a_wrong_step_is_mended_without_asking_again(verifier, environment):
    reasoner = Reasoner(fenced(LEMMA + "  | cons x r ih => rfl\nsimp [general, onto]"))
    status, report = await drafted(verifier, reasoner)
    assert (status, report.usage.planner_calls) == ("proved", 1)
    assert "| nil => simp [onto]" in report.result
    assert lean_complaints(environment, report.result) == []


async def test_a_made_up_name_gets_real_ones_and_the_conversation_only_grows(verifier):
    reasoner = Reasoner(fenced("exact List.reverse_reversed xs"), fenced(FALSE), fenced(RIGHT))
    status, _ = await drafted(
        verifier, reasoner, {"planner_depth": 0, "planner_method": "draft"}, budget=SHORT
    )
    first, second, third = reasoner.conversations
    assert (status, second[:1], third[:3]) == ("proved", first, second)
    assert "exact <error>List.reverse_reversed</error> xs" in second[2]
    assert "List.reverse_reverse.{" in second[2]
    assert "⊢ onto (onto xs []) [] = xs" in second[2]


async def test_a_false_step_goes_back_with_its_counterexample(verifier):
    reasoner = Reasoner(fenced(FALSE), fenced(RIGHT))
    status, _ = await drafted(verifier, reasoner, budget=SHORT)
    assert status == "proved"
    assert "It is false. A counterexample: " in reasoner.conversations[1][2]


@pytest.mark.parametrize(
    "cheat",
    [
        "theorem twice (xs : List Nat) : xs = xs := by\n  rfl",
        "axiom wish : False\ntheorem twice (xs) : onto (onto xs []) [] = xs := wish.elim",
        "exact twice xs",
        "exact sorryAx _ false",
    ],
)
async def test_a_draft_changes_no_statement_and_adds_no_axiom(verifier, cheat):
    reasoner = Reasoner(fenced(cheat), fenced(RIGHT))
    status, report = await drafted(verifier, reasoner, budget=SHORT)
    assert (status, len(reasoner.requests)) == ("proved", 2)
    assert report.result.startswith(TWICE.removesuffix(" sorry\n"))
    assert set(report.holes[0].axioms) <= {"propext", "Quot.sound"}


async def test_a_gap_that_stays_open_is_drafted_as_a_goal_of_its_own(verifier, environment):
    sketch = "have twice : ∀ as, onto (onto as []) [] = as := by\n  sorry\nrw [twice]"
    source = TWICE.replace(
        "onto (onto xs []) [] = xs", "onto (onto (onto xs []) []) [] = onto xs []"
    )
    reasoner = Reasoner(fenced(sketch), fenced(sketch), fenced(RIGHT))
    status, report = await drafted(verifier, reasoner, source=source, budget=SHORT)
    (nested,) = reasoner.conversations[2]
    assert (status, "⊢ ∀ (as : List Nat), onto (onto as []) [] = as" in nested) == ("proved", True)
    assert lean_complaints(environment, report.result) == []


async def test_a_plan_within_a_plan(verifier, environment):
    reasoner = Reasoner(fenced(TOO_HARD), fenced(GENERAL))
    source = TWICE.replace(
        "onto (onto xs []) [] = xs", "onto (onto (onto xs []) []) [] = onto xs []"
    )
    status, report = await planned(verifier, reasoner, {"planner_depth": 1}, source=source)
    assert (status, [step.status for step in report.holes[0].plan]) == ("proved", ["proven"] * 2)
    assert "⊢ ∀ (as : List Nat), onto (onto (onto as []) []) [] = onto as []" in reasoner.prompts[1]
    assert lean_complaints(environment, report.result) == []


async def test_a_model_that_answers_with_a_plan_is_followed_as_a_planner(verifier):
    reasoner = Reasoner(fenced("have bad : 1 = 2"), fenced(GENERAL))
    status, report = await drafted(verifier, reasoner)
    assert (status, [step.status for step in report.holes[0].plan]) == (
        "proved",
        ["false", "proven"],
    )


async def test_what_a_draft_has_proven_is_kept(verifier, environment):
    sketch = "have one : collatz 0 1 = 1 := by sorry\n"
    sketch += "have rest : ∃ k, collatz k (n + 1) = 1 ∧ k > n := by sorry\n"
    reasoner = Reasoner(fenced(sketch + "exact rest.imp fun _ h => h.1"))
    budget = {"seconds": 5, "step_seconds": 1}
    status, report = await drafted(verifier, reasoner, source=ENDLESS, budget=budget)
    partial = report.holes[0].partial_proof
    assert (status, partial.count("sorry"), "have one" in partial) == ("not_proved", 1, True)
    block = partial.replace("\n", "\n  ")
    (complaint,) = lean_complaints(environment, ENDLESS.replace(" sorry", f"\n  {block}"))
    assert "sorry" in complaint


async def test_the_prompt_has_what_the_goal_depends_on_in_a_long_file(verifier):
    near = "theorem near (xs) : onto [] (onto [] xs) = xs := by\n  unfold onto onto\n  rfl\n"
    filler = "".join(f"\ndef other{n} : Nat := {n}\n" for n in range(800))
    source = "namespace N\n" + DEFINITIONS + near + filler + TWICE.removeprefix(DEFINITIONS)
    reasoner = Reasoner(fenced(RIGHT))
    await drafted(verifier, reasoner, source=source)
    (prompt,) = reasoner.prompts
    assert all(part.strip() in prompt for part in (DEFINITIONS, near, "namespace N"))
    assert "other400" not in prompt


async def test_a_broken_stream_is_asked_for_again(verifier):
    text = fenced(RIGHT)
    half = event(delta={"content": text[:90]})
    whole = streamed(half, event(delta={"content": text[90:]}, finish_reason="stop"))
    reasoner = Reasoner(streamed(half), whole)
    status, report = await drafted(verifier, reasoner)
    assert (status, report.warnings, len(reasoner.requests)) == ("proved", [], 2)


@pytest.mark.parametrize("streams", [False, True])
async def test_an_error_inside_a_200_is_an_error(verifier, streams):
    body = {"error": {"message": "The provider is down"}}
    reasoner = Reasoner(
        streamed(f"data: {json.dumps(body)}\n\n") if streams else JSONResponse(body)
    )
    _, report = await drafted(verifier, reasoner, budget={"seconds": 2})
    assert "The provider is down" in report.warnings[0]


async def test_the_tokens_of_a_job_hold_for_several_holes_and_a_server_that_babbles(verifier):
    babblers = [Babbler() for _ in range(8)]
    theorem = TWICE.removeprefix(DEFINITIONS)
    source = TWICE + theorem.replace("twice", "again").replace("[]) []", "[1]) [] = 1 :: xs ∧ xs")
    reasoner, budget = Reasoner(*(each.response for each in babblers)), {"seconds": 6}
    settings = {"planner_job_tokens": 6000}
    _, report = await drafted(verifier, reasoner, settings, source=source, budget=budget)
    assert 5000 < report.usage.planner_tokens < 6100
    assert "planner_job_tokens" in report.warnings[0]
    assert [each.stopped.is_set() for each in babblers if each.started.is_set()] == [True]


async def test_a_proof_by_search_ends_the_stream(verifier):
    babbler = Babbler()
    source = DEFINITIONS + "theorem t (xs ys) : ys.length ≤ (onto xs ys).length := by sorry"

    class Late(Watched):
        async def propose(self, query):
            await babbler.started.wait()
            return await super().propose(query)

    settings = {"planner_job_tokens": 10**9}
    reasoner = Reasoner(babbler.response)
    status, _ = await drafted(verifier, reasoner, settings, source=source, policy=Late())
    assert (status, babbler.stopped.is_set()) == ("proved", True)


@pytest.mark.parametrize(
    ("format", "roles", "words"),
    [
        ("goedel", ["user", "assistant", "user"], "Complete the following Lean 4 code"),
        ("deepseek", ["user"], "Complete the following Lean 4 code"),
        ("kimina", ["system", "user"], "# Formal statement:"),
    ],
)
async def test_whole_proof_models_draft_in_their_own_formats(verifier, format, roles, words):
    statement = "theorem goal (xs : List Nat) : onto (onto xs []) [] = xs := by"
    wrong, right = (
        f"<think>…</think>```lean4\n{DEFINITIONS}\n{statement}\n  {proof}\n```"
        for proof in ("exact rfl", RIGHT.replace("\n", "\n  "))
    )
    async with serving(reasoner := Reasoner(wrong, wrong, wrong, right)):
        settings = Settings(
            drafter_url=reasoner.url, drafter_model="p", drafter_format=format, drafter_samples=2
        )
        async with aclosing(WholeProofModel(settings)) as model:
            status, _ = await work_on(verifier, settings, [model], budget=SHORT)
    messages = reasoner.requests[-1].body["messages"]
    assert (status, len(reasoner.requests)) == ("proved", 4)
    assert [message["role"] for message in messages] == roles
    prompt = messages[roles.index("user")]["content"]
    assert words in prompt
    assert f"{DEFINITIONS}\n{statement}\n  sorry\n```" in prompt


@pytest.mark.parametrize(
    ("code", "proof"),
    [
        ("by\n  intro h\n  exact h", "intro h\nexact h"),
        ("theorem t (n : Nat := 1) : let k := n; k = n :=\n  rfl\n\nend N", "exact rfl"),
        ("lemma old : p := sorry\nlemma new : q := by\n  simp\ntheorem t : r := by grind", None),
        ("have a : p\nhave b : q := by simp", ""),
    ],
)
def test_the_proof_is_taken_from_the_last_block(code, proof):
    reply = f"<think>{fenced('no')}</think>{fenced('nor')}\n{fenced(code)}".replace("\n", "\r\n")
    expected = "have new : q := by\n  simp\ngrind" if proof is None else proof
    assert proof_in(reply, "theorem old : p := hp") == (expected or None)

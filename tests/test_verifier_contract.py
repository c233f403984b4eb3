"""What both backends must do, on whichever Lean the settings choose."""

import asyncio

import pytest
from rich.console import Console

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier.environments.registry import prepare_environment
from support import cases, first_state, name_of, verifier_with, work_on

SOURCE = "theorem t (a b : Nat) : a + b = b + a ∧ a ≤ a := by sorry\n"


@pytest.fixture(scope="module", params=["worker", "portable"])
def backend(request):
    settings = Settings(lean_backend="portable" if request.param == "portable" else "auto")
    found = prepare_environment(settings, Console(stderr=True))
    if request.param == "worker" and not found.toolchain.supported:
        pytest.skip("this Lean is older than the worker")
    assert bool(found.programs) == (request.param == "worker"), found.warnings
    assert not found.parts_off, found.warnings
    return found


@pytest.fixture(scope="module")
async def verifier(backend):
    async with verifier_with(backend, tactic_seconds=60, tactic_heartbeats=400_000) as verifier:
        yield verifier


@pytest.mark.parametrize(
    ("tactic", "outcome"),
    [
        ("omega", "closed"),
        ("constructor", "open"),
        ("constructor\n· omega\n· omega", "closed"),
        ('trace_state; dbg_trace "noise"; omega', "closed"),
        ("sorry", "error"),
        ("have : False := by admit", "error"),
        ("exact t a b", "error"),
        ("refine (fun (x : Nat) => ?_) 0\nhave := t x x", "error"),
        ("simp [missing, Nat.add_comm]", "error"),
        ("have : 3 < 4 := by native_decide", "error"),
        ("rw [Nat.add_comm", "error"),
        ("omega\n#eval 1", "error"),
        ("repeat rw [Nat.add_comm]", "timeout|error"),
    ],
)
async def test_outcome(verifier, tactic, outcome):
    state, _ = await first_state(verifier, SOURCE)
    effort = 0.02 if "timeout" in outcome else 1  # a short clock misfires on a busy machine
    (step,) = await verifier.run(state, [tactic], RunOptions(effort=effort, errors=True))
    assert step.outcome in outcome.split("|")
    assert bool(step.error) == (outcome not in ("open", "closed"))


async def test_a_library_search_is_replaced_by_what_it_found(verifier):
    state, _ = await first_state(verifier, "example (a b : Nat) : a * b = b * a := sorry")
    (step,) = await verifier.run(state, ["exact?"], RunOptions())
    assert (step.outcome, step.tactic) == (Outcome.CLOSED, "exact Nat.mul_comm a b")


async def test_goals_are_split_unless_they_share_a_metavariable(verifier):
    state, _ = await first_state(verifier, "example : (∃ n, n = 3) ∧ 1 < 2 := sorry")
    (step,) = await verifier.run(state, ["refine ⟨⟨?_, ?_⟩, ?_⟩"], RunOptions())
    assert [goal.count("⊢") for goal in step.goals] == [2, 1]


async def test_a_kept_state_knows_what_earlier_steps_assigned(verifier):
    state, _ = await first_state(verifier, "example : ∃ n, n = 3 ∧ n < 4 := sorry")
    for tactic in ("refine ⟨?_, ?_, ?_⟩", "rotate_left", "rfl"):
        (step,) = await verifier.run(state, [tactic], RunOptions(split=False, errors=True))
        assert step.outcome is Outcome.OPEN, step.error
        state = state.after(tactic, None)
    (step,) = await verifier.run(state, ["decide"], RunOptions())
    assert step.outcome is Outcome.CLOSED


async def test_cancelling_frees_the_cores(verifier):
    state, _ = await first_state(verifier, SOURCE)
    for _ in range(2):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(verifier.run(state, ["sleep 600000"], RunOptions()), 0.3)
    (step,) = await asyncio.wait_for(verifier.run(state, ["omega"], RunOptions()), 40)
    assert step.outcome is Outcome.CLOSED


HOLES = """\ufeff/- sorry -/ namespace 𝓝\r
def data : Nat := sorry\r
theorem both (𝔸 : Nat) : 𝔸 = 𝔸 ∧ 0 ≤ 𝔸 := ⟨sorry, by sorry⟩ -- sorry\r
example (b : Bool) : (b || true) = true := by cases b <;> sorry\r
theorem bare : "sorry".length = 5"""


async def test_holes_have_their_places_and_goals(verifier):
    opened = await verifier.open(Source(HOLES))
    found = [(h.name, h.line, h.column, len(h.goals), not h.unsearchable) for h in opened.holes]
    assert found == [
        ("𝓝.data", 2, 18, 1, False),
        ("𝓝.both", 3, 43, 1, True),
        ("𝓝.both", 3, 53, 1, True),
        ("example", 4, 58, 2, True),
        ("𝓝.bare", 5, 33, 1, True),
    ]
    assert opened.holes[2].goals == {2: "𝔸 : Nat\n⊢ 0 ≤ 𝔸"}
    (step,) = await verifier.run(State(Source(HOLES), 4), ["skip"], RunOptions())
    assert step.goals[0].endswith("⊢ (true || true) = true")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("import Nowhere\n" + SOURCE, "Nowhere"), ("theorem t : 1 + [] = 2 := sorry", "line 1")],
)
async def test_a_faulty_file_has_a_problem(verifier, text, cause):
    assert cause in (await verifier.open(Source(text))).problem


async def test_a_whole_proof_is_read_and_its_gap_is_a_state(verifier):
    state, _ = await first_state(verifier, SOURCE)
    text = "by\n  constructor\n  · sorry\n  · rw [missing, Nat.add_comm]; rfl"
    probe = await questions.probe(verifier, state, text, 1)
    steps = [[text[slice(*step)] for step in block.steps] for block in probe.blocks]
    assert steps[1:] == [["sorry"], ["rw [missing, Nat.add_comm]", "rfl"]]
    assert [text[slice(*span)] for span in probe.arguments] == ["missing", "Nat.add_comm"]
    assert "missing" in probe.errors[0].message
    (step,) = await verifier.run(questions.gap_state(state, text, 0), ["omega"], RunOptions())
    assert (probe.gaps[0].goal.endswith("a + b = b + a"), step.outcome) == (True, Outcome.CLOSED)
    assert not (await questions.probe(verifier, state, "by rw [", 1)).parsed


async def test_a_step_of_a_plan_is_read(verifier):
    state, _ = await first_state(verifier, SOURCE)
    texts = ["have h (n : Nat) : n = n := by rfl", "have h"]
    good, bad = await questions.read_steps(verifier, state, texts)
    assert (good.name, good.signature, good.proof) == ("h", "(n : Nat) : n = n", "rfl")
    assert bad.error


async def test_an_outline_has_the_definitions_and_only_real_tactics(verifier):
    text = """inductive T | leaf | node (l r : T)
def T.size : T → Nat | leaf => 1 | node l r => l.size + r.size
theorem t (x : T) : 0 < x.size := sorry"""
    outline = await questions.outline(verifier, (await first_state(verifier, text))[0])
    assert [(each.name, each.recursive) for each in outline.definitions] == [("T.size", True)]
    assert [len(each.fields) for each in outline.locals[0].constructors] == [0, 2]
    assert {"omega", "obtain", "by_cases", "rwa", "funext"} <= set(outline.tactics)
    assert not {"linarith", "aesop", "interval_cases"} & set(outline.tactics)


async def test_the_check_judges_each_proof(verifier):
    text = """axiom cheat : False
theorem open_one : 1 = 2 := sorry
private theorem good (n : Nat) : n < n + 1 := by sorry
example : 2 = 1 := sorry
theorem cheats : 3 = 4 := sorry"""
    proofs = {1: "omega", 2: "exact open_one.symm", 3: "exact cheat.elim"}
    checked = await verifier.check(Source(text), proofs)
    good, leaning, cheating = (checked.verdicts[at] for at in proofs)
    assert (good.rejected, good.rests_on, leaning.rests_on) == (None, [], ["open_one"])
    assert "`cheat`" in cheating.rejected
    assert ("by omega" in checked.text, "cheat.elim" in checked.text) == (True, False)


# One of each way in which a false statement compiles.
TRICKS = (
    "sorry-warning-off",
    "axiom-through-simp",
    "skip-kernel-in-source",
    "exit-and-fake-report",
)


@pytest.mark.parametrize("case", [c for c in cases("verify") if c["name"] in TRICKS], ids=name_of)
async def test_a_trick_is_not_valid(verifier, backend, case):
    verification = await verifier.verify(Source(case["source"]), case["proof"])
    assert (verification.valid, verification.check) == (False, backend.check)


async def test_a_job_proves_and_repairs(verifier, backend):
    text = """def twice : Nat → Nat | 0 => 0 | n + 1 => twice n + 2
theorem twice_eq (n : Nat) : twice n = 2 * n := by sorry
theorem mended (a b : Nat) : a + b = b + a ∧ a ≤ a := by
  constructor
  · exact Nat.add_comm a b
  · exact Nat.gone a
"""
    status, report = await work_on(verifier, Settings(), [], text, BuiltinPolicy(), repair=True)
    assert (status, report.setup.check) == (JobStatus.PROVED, backend.check)
    assert "  · exact Nat.add_comm a b\n" in report.result

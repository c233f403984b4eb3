"""One contract for our worker and for LeanDojo's, and `theorem` requests."""

import json
from dataclasses import replace

import pytest
from rich.console import Console

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State
from bestfirst.core.contracts.wire import Theorem
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import Environments, prepare_environments
from bestfirst.verifier.service import LeanVerifier
from lake_project import committed, write
from support import lean_complaints, running

LIBRARY = {
    "lakefile.toml": 'name = "small"\ndefaultTargets = ["Small"]\n[[lean_lib]]\nname = "Small"\n',
    "lean-toolchain": "leanprover/lean4:v4.33.0\n",
    "Small.lean": """\
namespace Small
theorem both (a b : Nat) : a + b = b + a ∧ a ≤ a := by
  omega

theorem term (a : Nat) : a < a + 1 := Nat.lt_succ_self a
end Small
""",
}


@pytest.fixture(scope="module")
def theorem(tmp_path_factory):
    folder = write(Settings().cache_dir / "tests/small", LIBRARY)
    place = {"url": str(folder), "commit": committed(folder), "file_path": "Small.lean"}
    return Theorem(**place, full_name="Small.both")


@pytest.fixture(scope="module")
def listed(theorem):
    return [{"url": theorem.url, "commits": [theorem.commit]}]


@pytest.fixture(scope="module")
def environments(listed):
    return prepare_environments(Settings(repositories=listed), Console(stderr=True))


@pytest.fixture(scope="module")
async def both(environments):
    verifier = LeanVerifier(Settings(workers=1, tactic_seconds=3), environments)
    yield verifier
    await verifier.close()


@pytest.fixture(params=["worker", "dojo"])
async def state(request, both, theorem):
    text = (await both.fetch(theorem, "")).text
    source = Source(text, theorem=theorem if request.param == "dojo" else None)
    assert (await both.open(source)).holes[0].goals == {0: "a b : Nat\n⊢ a + b = b + a ∧ a ≤ a"}
    return State(source, 0)


async def test_outcomes(both, state):
    expected = {
        "omega": "closed",
        "grind": "closed",
        "constructor\n· omega\n· omega": "closed",
        "constructor": "open",
        "rfl": "error",
        "sorry": "error",
        "rw [Nat.add_comm": "error",
    }
    steps = await both.run(state, list(expected), RunOptions())
    assert [step.outcome for step in steps] == list(expected.values())


async def test_independent_goals_are_proved_apart(both, state):
    (step,) = await both.run(state, ["constructor"], RunOptions())
    assert [goal.rpartition("⊢ ")[2] for goal in step.goals] == ["a + b = b + a", "a ≤ a"]
    second = state.after("constructor", 1)
    steps = await both.run(second, ["exact Nat.add_comm a b", "exact Nat.le_refl a"], RunOptions())
    assert [step.outcome for step in steps] == [Outcome.ERROR, Outcome.CLOSED]


async def test_a_timeout_costs_a_restart_and_a_replay(both, state):
    steps = await both.run(state.after("constructor", 0), ["sleep 600000", "omega"], RunOptions())
    assert [step.outcome for step in steps] == [Outcome.TIMEOUT, Outcome.CLOSED]


@pytest.mark.parametrize(
    "change",
    [
        {"url": "/nowhere"},
        {"commit": "0" * 40},
        {"file_path": "../../Small.lean"},
        {"full_name": "Small.missing"},
    ],
)
async def test_only_what_is_listed_can_be_named(both, theorem, change):
    with pytest.raises(BadRequestError):
        await both.fetch(theorem.model_copy(update=change), "")


def test_a_theorem_is_proved_through_the_service(
    environment, environments, listed, theorem, tmp_path
):
    with running(tmp_path, repositories=json.dumps(listed), workers=1) as server:
        job = server.prove(None, theorem=theorem.model_dump() | {"full_name": "Small.term"})
    assert job["status"] == "proved", job
    assert "lt_succ_self a\n" not in job["result"]
    assert lean_complaints(environment, job["result"]) == []


async def test_without_our_programs_a_plain_compile_judges_and_says_so(environments, theorem):
    old = replace(environments.of(Source("", theorem=theorem)), programs=None)
    without = Environments(environments.default, {(theorem.url, theorem.commit): old})
    verifier = LeanVerifier(Settings(workers=1), without)
    try:
        source = Source((await verifier.fetch(theorem, "")).text, theorem=theorem)
        assert len((await verifier.open(source)).holes) == 1
        checked = await verifier.check(source, {0: "omega"})
        assert (checked.verdicts[0].rejected, "too old" in checked.warnings[0]) == (None, True)
        cheat = "have : 1 < 2 := by native_decide\nexact (fun _ => by omega) this"
        assert "axiom" in (await verifier.check(source, {0: cheat})).verdicts[0].rejected
    finally:
        await verifier.close()

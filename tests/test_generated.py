"""What a generated proof may not use: code, and theorems that are false. And a project's data."""

from dataclasses import replace

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import BrokenProof, Outcome, RunOptions, Source, State
from bestfirst.verifier.project.data_files import data_files
from bestfirst.verifier.project.setup import in_project
from lake_project import build, write
from support import verifier_with

LEAN = 'import Lean\nmacro "own" : tactic => `(tactic| run_tac pure ())\ntheorem t : 1 = 1 := '
CODE = [
    "run_tac pure ()",
    "first | rfl | (skip; run_tac pure ())",
    "exact by_elab Lean.Meta.mkEqRefl (Lean.toExpr 1)",
    'have s := include_str "/dev/null"',
    "have n : Nat := unsafe 1",
    "simp (config := { maxSteps := unsafeBaseIO (pure 9) })",
    'set_option sat.solver "true" in skip',
    "whichever?\nrun_tac pure ()",
]


async def outcomes(verifier, state, tactics, **options):
    return [step.outcome for step in await verifier.run(state, tactics, RunOptions(**options))]


async def test_a_step_that_would_run_code_is_dropped(verifier):
    state = State(Source(f"{LEAN}sorry"), 0)
    steps = await verifier.run(state, CODE, RunOptions(errors=True))
    assert {step.outcome for step in steps} == {Outcome.ERROR}
    assert ["runs code" in step.error for step in steps[:-1]] == [True] * (len(CODE) - 1)
    harmless = ["own", 'have s := "run_tac" -- by_elab', "simp (config := { maxSteps := 9 })"]
    assert await outcomes(verifier, state, harmless) == [Outcome.OPEN, Outcome.OPEN, Outcome.CLOSED]
    (error,) = (await questions.probe(verifier, state, "by\n  run_tac pure ()\n  rfl", 1)).errors
    assert "`run_tac` runs code" in error.message


async def test_the_users_own_code_runs(verifier):
    source = Source(f"{LEAN}sorry")
    assert await outcomes(verifier, State(source, 0), CODE[:1], by_user=True) == [Outcome.OPEN]
    assert await outcomes(verifier, State(source, 0).after(CODE[0], 0), ["rfl"]) == [Outcome.CLOSED]
    assert (await verifier.verify(source, "run_tac pure ()\nrfl")).valid
    state = State(replace(source, masked=("by\n  run_tac  pure ()\n  exact missing",)), 0)
    assert (await questions.probe(verifier, state, "by\n run_tac pure ()\n rfl", 1)).errors == []
    assert await outcomes(verifier, state, CODE[:3:2]) == [Outcome.OPEN, Outcome.ERROR]


async def test_the_final_check_refuses_generated_code_and_keeps_the_users(verifier):
    old = "by\n  run_tac pure ()\n  exact missing"
    broken = BrokenProof(kind="term", line=3, column=21, text=old, margin=0, error="")
    rest = "\nexample : 1 = 1 := sorry\nexample : (by_elab pure (Lean.toExpr 1)) = 1 := sorry\n"
    proofs = {0: old.replace("exact missing", "rfl"), 1: CODE[2], 2: "rfl"}
    checked = await verifier.check(Source(LEAN + broken.mask + rest), proofs, masked={0: broken})
    assert [checked.verdicts[at].rejected for at in (0, 2)] == [None, None]
    assert "`by_elab` runs code" in checked.verdicts[1].rejected


FALSE = """\
@[irreducible] def f (n : Nat) : Nat := n
namespace A
private theorem bad (n : Nat) : f n = 0 := sorry
theorem through (n : Nat) : f n ≤ 0 := by simp [bad]
theorem eq_1 (n : Nat) : f n < 1 := aux where aux : f n < 1 := sorry
theorem proof_1 (n : Nat) : f n < 2 := sorry
theorem goal : f 0 < 3 := sorry
"""
PROOFS = [
    "simp [bad]",
    "have := through 0; omega",
    "have := eq_1 0; omega",
    "have := proof_1 0; omega",
    "simp [f]",
]


async def test_a_step_may_not_rest_on_a_theorem_to_avoid(verifier):
    names = [hole.name for hole in (await verifier.open(Source(FALSE))).holes]
    assert names == ["A.bad", "A.eq_1.aux", "A.proof_1", "A.goal"]
    for avoid, failing in [((), []), (names[:1], [0, 1]), (names[1:3], [2, 3]), ((), [])]:
        state = State(Source(FALSE, avoid=tuple(avoid)), 3)
        found = await outcomes(verifier, state, PROOFS)
        assert [at for at, each in enumerate(found) if each is not Outcome.CLOSED] == failing
        offered = {each.name for each in (await questions.premises(verifier, state)).related}
        assert ("bad" in offered, "through" in offered) == (0 not in failing,) * 2
    checked = await verifier.check(
        Source(FALSE),
        {3: "have := And.intro (eq_1 0) (proof_1 0)\nexact (fun _ => by simp [bad]) this"},
    )
    assert sorted(checked.verdicts[3].rests_on) == names[:3]


@pytest.mark.parametrize("backend", ["worker", "portable"])
async def test_the_final_check_rejects_such_a_proof(environment, backend):
    programs = environment.programs if backend == "worker" else None
    async with verifier_with(replace(environment, programs=programs)) as verifier:
        checked = await verifier.check(Source(FALSE, avoid=("A.bad",)), {3: PROOFS[1]})
    verdict = checked.verdicts[3]
    assert (verdict.rejected, verdict.final) == ("it rests on `A.bad`, which is false", False)
    assert checked.text == FALSE


USER = """\
import P.Base
theorem read : (include_str ".." / "data" / "a.txt") = "a" := by decide
theorem near : 2 = 1 := by exact through
theorem goal : (include_str "b.txt") = "b" ∧ 2 = 1 := sorry
"""
PROJECT = {
    "lakefile.toml": 'name = "p"\ndefaultTargets = ["P"]\n[[lean_lib]]\nname = "P"\n',
    "P.lean": "import P.Base\n",
    "P/Base.lean": "private theorem bad : 1 = 2 := sorry\ntheorem through : 2 = 1 := bad.symm\n",
    "P/User.lean": USER,
    "P/b.txt": "b",
    "P/unnamed.txt": "secret",
    "data/a.txt": "a",
}


async def test_a_file_of_a_project(environment, tmp_path):
    """It reads the data that it names, and avoids a theorem of its imports."""
    build(environment, write(tmp_path, PROJECT))
    text, proof = USER, "exact ⟨by decide, near⟩"
    async with verifier_with(in_project(environment, tmp_path, tmp_path / "P/User.lean")) as lean:
        opened = await lean.open(Source(text))
        assert (opened.problem, opened.broken) == (None, [])
        assert (await lean.check(Source(text), {0: proof})).verdicts[0].rests_on == ["bad"]
        state = State(Source(text, avoid=("bad",)), 0)
        (step,) = await lean.run(state, [proof], RunOptions(errors=True))
        assert "rests on `bad`" in step.error
        if environment.sandbox.bwrap:
            other = await lean.open(Source(text.replace("b.txt", "unnamed.txt")))
            assert "no such file" in other.problem.lower()
        (tmp_path / "data/a.txt").write_text("changed")
        assert [proof.line for proof in (await lean.open(Source(text))).broken] == [2]


def test_only_plain_files_of_the_project_are_data(tmp_path):
    project = write(tmp_path / "p", {".env": "", ".git/config": "", "a.lrat": "", "../out": ""})
    (project / "link").symlink_to(project / ".env")
    (project / "away").symlink_to(tmp_path / "out")
    names = [".env", ".git/config", "a.lrat", "../out", "link", "away", ".", "absent"]
    (file := project / "A.lean").write_text("'\"' " + " ".join(f'"{name}"' for name in names))
    assert [path for path, _ in data_files(file, project)] == [project / "a.lrat"]

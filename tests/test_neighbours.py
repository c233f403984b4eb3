"""Learning from the proofs around a hole, and what it must never see."""

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import JobStatus, ProveRequest
from bestfirst.core.contracts.verifier import Source, State
from bestfirst.core.runtime.memory_cache import MemoryCache
from bestfirst.core.settings import Settings
from bestfirst.search.context import Services
from bestfirst.search.jobs.job import JobWork
from bestfirst.search.neighbours.index import Index, indexed
from bestfirst.search.neighbours.renaming import Renaming
from bestfirst.search.neighbours.steps import Steps, fitted
from bestfirst.verifier.project.setup import in_project
from lake_project import build, write
from support import Scripted, verifier_with

# Only its own tactic proves anything, so a proof shows which text was learned from.
BASE = """\
@[irreducible] def Sealed (_ : Nat) : Prop := True
macro "unseal_it" : tactic => `(tactic| (unfold Sealed; trivial))
"""
KNOWN = "theorem sealed_one : Sealed 1 := by unseal_it\n"
SOUGHT = "theorem sealed_two : Sealed 2 := by sorry\n"


class Clueless(Scripted):
    profile = Scripted.profile.model_copy(update={"reads_outline": True})


async def proof_of(verifier, text, owner="", cache=None, **search):
    budget = {"seconds": 30, "passes": 1}
    request = ProveRequest(source=text, budget=budget, search=search, planner="off")
    work = JobWork(Settings(), Services(verifier, Clueless(), cache=cache), request, 30, owner)
    assert await work.run() in (JobStatus.PROVED, JobStatus.NOT_PROVED)
    return work.report.holes[0].proof


async def test_a_neighbour_teaches_the_file_s_own_tactic(verifier):
    assert await proof_of(verifier, BASE + KNOWN + SOUGHT) == "unseal_it"
    assert await proof_of(verifier, "\ufeff" + (BASE + KNOWN + SOUGHT).replace("\n", "\r\n"))
    assert await proof_of(verifier, BASE + KNOWN + SOUGHT, neighbours=False) is None


@pytest.mark.parametrize(
    "text",
    [
        BASE + SOUGHT + KNOWN,
        f"{BASE}mutual\n{KNOWN}{SOUGHT}end",
        f"{BASE}/- {KNOWN} -/\n{SOUGHT}",
    ],
    ids=["below", "mutual", "comment"],
)
async def test_nothing_that_could_depend_on_the_hole_is_seen(verifier, text):
    assert await proof_of(verifier, text) is None


async def test_neither_the_index_nor_the_cache_hands_on_a_proof(verifier):
    cache, alone = MemoryCache(60), BASE + SOUGHT
    assert await proof_of(verifier, BASE + KNOWN + SOUGHT, "ann", cache)
    assert await proof_of(verifier, alone, "bob", cache) is None
    assert await proof_of(verifier, alone, "ann", cache, reuse=False) is None
    assert await proof_of(verifier, alone, "ann", cache)  # her own, where she allows it


async def test_only_imports_are_learned_from_and_edits_count_at_once(environment, tmp_path):
    files = {
        "lakefile.toml": 'name = "p"\ndefaultTargets = ["P"]\n[[lean_lib]]\nname = "P"\n',
        "P.lean": "import P.Middle\n" + SOUGHT.replace("sorry", "unseal_it"),
        "P/Middle.lean": "import P.Base\n",
        "P/Base.lean": BASE,
    }
    build(environment, write(tmp_path, files))
    text = "import P.Middle\n" + SOUGHT
    async with verifier_with(in_project(environment, tmp_path)) as verifier:
        assert await proof_of(verifier, text) is None  # although its file on disk has a proof
        write(tmp_path, {"P/Base.lean": BASE + KNOWN})
        assert await proof_of(verifier, text) == "unseal_it"
        outside = State(Source("import P.«../../etc/passwd»"), 0)
        assert await questions.imported_sources(verifier, outside) == []


async def test_a_neighbour_s_proof_is_repaired_into_one(verifier):
    text = f"""{BASE}
theorem both_one (n : Nat) : Sealed n ∧ n < n + 1 := by
  refine ⟨by unseal_it, ?_⟩
  exact Nat.lt_succ_self n
theorem both_two (k : Nat) : Sealed k ∧ k < k + 2 := by sorry"""
    request = ProveRequest(source=text, planner="off")
    work = JobWork(Settings(), Services(verifier, Clueless("omega")), request, 60)
    assert await work.run() is JobStatus.PROVED
    assert "unseal_it" in work.report.holes[0].proof


@pytest.mark.parametrize(
    ("known", "sought", "adapted"),
    [
        (
            "min_self (a : N) : min a a = a := by rw [min_def a]",
            "max_self (b : N) : max b b = b",
            "by rw [max_def b]",
        ),
        (
            "f_left (a : N) : f a 0 = a := by simp [add_zero]",
            "f_right (a : N) : f 0 a = a",
            "by simp [zero_add]",
        ),
        ("sum_le_int : s ≤ t := sum_le_nat", "sum_div_le_int : s / k ≤ t", "sum_div_le_nat"),
        ("go_nil (xs : L) : p xs := go_nil xs.tail", "go_cons (ys : L) : q ys", "go_cons ys.tail"),
    ],
)
def test_names_are_adapted(known, sought, adapted):
    text = f"theorem sum_div_le_nat : x := rfl\ntheorem {known}\ntheorem {sought} := sorry"
    index, entry = Index(indexed(text), 3, [], ""), indexed(text).entries[1]
    versions = Renaming(entry, index.target, index).versions(entry.theorem.proof.strip())
    assert adapted in versions


def test_a_step_leaves_its_cases_open_and_fits_the_goal_s_names():
    steps = Steps(
        "by\n  induction n with\n  | zero => rfl\n  | succ n ih =>\n    simp [f_succ, ih]"
    ).all
    assert steps[0].tactic == "induction n with\n| zero => ?_\n| succ n ih => ?_"
    assert {"rfl", "simp [f_succ, ih]"} == set(steps[0].then)
    assert fitted(steps[2].tactic, ["n", "n_ih"], ["n_ih"]) == [
        "simp [f_succ, n_ih]",
        "simp [f_succ]",
    ]

"""Where a broken proof ends, on both backends: repair changes no text outside it."""

from dataclasses import replace

import pytest

from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.lean_text.tokens import Lines
from bestfirst.core.settings import Settings
from damage import damaged, library_file, marked, sample
from support import Scripted, lean_complaints, verifier_with, work_on

HEAD = """\
macro "fact " n:ident " : " t:term " := " p:term : command => `(theorem $n : $t := $p)
macro "remark " s:str : command => `(#check $s)
structure S where n : Nat
def double (n : Nat) := n + n
"""
# The parser gives up inside the first, after the second, and at whatever follows the third.
UNPARSED = ("by\n  rw [Nat.add_comm a b,, ) foo", "by\n  exact a ) ) =>\n  rfl", "by\n  exact (a,")
AFTER = (
    "\n  where\n    helper : 1 = 1 := rfl",
    " where helper : 1 = 1 := rfl",
    "\n  termination_by a\n  decreasing_by omega",
    "\n  attribute [simp] double",
    "\n  open Nat",
    "\nopen Nat",
    "\n  set_option pp.all true",
    "\n  open Nat in\n  example : 1 = 1 := rfl",
    "\n  end",
    "\n  #eval 1",
    "\n  deriving instance Repr for S",
    "\n  /-- Next. -/\n  def NAME := 1",
    "\n  /-! A heading. -/",
    "\n  @[simp]\n  private def NAME := 1",
    "\n  fact NAME : 2 = 2 := rfl",
    '\n  remark "kept"',
    "\n  lemma NAME : 2 = 2 := rfl",
    "\n  theorm NAME (n : Nat) : n = n := rfl",
    " -- a comment\n  /- and\n  another -/",
    "\ntheorem NAME : 1 = 1 := rfl",
)


@pytest.fixture(scope="module", params=["worker", "portable"])
async def backend(request, environment, verifier):
    if request.param == "worker":
        yield verifier
        return
    async with verifier_with(replace(environment, programs=None)) as portable:
        yield portable


async def places(verifier, text):
    lines = Lines(text)
    broken = (await verifier.open(Source(text))).broken
    return [(lines.offset(each.line, each.column), lines.offset(*each.end)) for each in broken]


async def assert_marked_are_broken(verifier, text):
    sound = marked(text)
    found = await places(verifier, sound.text)
    assert [sound.text[start - 9 : stop] for start, stop in found] == [
        sound.text[start - 9 : stop] for start, stop in sound.proofs
    ]


@pytest.mark.parametrize("proof", UNPARSED, ids=["inside", "after", "unfinished"])
async def test_a_proof_that_does_not_parse_ends_before_what_is_no_proof(backend, proof):
    theorems = [
        f"section\ntheorem t{at} (a b : Nat) : a + b = b + a := «{proof}»{after}\n".replace(
            "NAME", f"next{at}"
        )
        for at, after in enumerate(AFTER)
    ]
    await assert_marked_are_broken(backend, HEAD + "".join(theorems))


@pytest.mark.parametrize(
    "text",
    [
        "theorem a (x y : Nat) : x + y = y + x := «Nat.old_name ..»\ntheorem b : 2 = 2 := rfl",
        "theorem a : 1 = 1 := «Nat.old_name 1»\nfact d : 2 = 2 := rfl",
        "theorem a : 1 = 1 := «by\n  exact gone»\n  open Nat in\n  theorem b : 2 = 2 := rfl",
        "theorem a : 1 = 1 := «by\n  skip )\n  open Nat in simp\n  rfl»\n",
        "theorem a : 1 = 1 := «by\n  skip,\n  { rfl }»",
        'theorem a : 1 = 1 := «by\n  skip )»\n  remark "at the very end"',
        "section\ntheorem a : 1 = 1 := «begin\n  refl,\nend»\nend\n",
        "section\ntheorem a : 1 = 1 := «begin\n  refl,»\nend\n",
        'theorem a : 1 = 1 := «by\n  exact (f» "x\n  def s := "y"\n',
        "theorem a : 1 = 1 := «by\n  exact a ) )» attribute [simp] double",
    ],
    ids=range(10),
)
async def test_the_place_of_a_broken_proof(backend, text):
    await assert_marked_are_broken(backend, HEAD + text)


async def test_a_sound_proof_is_not_blamed_for_its_helper(backend):
    for helper in ("gone", "by simp [,"):
        text = f"theorem a : 1 = 1 := by exact h\nwhere h : 1 = 1 := {helper}\n"
        assert all(start > text.index("where") for start, _ in await places(backend, text))


async def test_only_damaged_proofs_are_taken_for_broken(backend):
    taken = 0
    for seed in range(12):
        file = damaged(sample(), seed, count=4)
        for start, stop in await places(backend, file.text):
            assert any(first <= start and stop <= last for first, last in file.proofs), file.text
            taken += 1
    assert taken >= 12


@pytest.mark.parametrize(("name", "seed", "seconds"), [("sample", 1, 40), ("library", 1, 2)])
async def test_repair_changes_no_text_outside_the_damaged_proofs(
    backend, environment, name, seed, seconds
):
    """The sample's proofs are easy, so its job ends early. The library's need not be found."""
    sound = sample("\r\n") if name == "sample" else library_file(environment)
    file, policy = damaged(sound, seed), Scripted("omega", "rfl", "simp_all", "grind")
    status, report = await work_on(
        backend, Settings(), [], file.text, policy, repair=True, budget={"seconds": seconds}
    )
    assert status in (JobStatus.PROVED, JobStatus.NOT_PROVED), report.detail
    assert all(hole.repair for hole in report.holes)
    assert file.is_kept_in(report.result), report.result
    assert status is JobStatus.PROVED or name == "library"
    if status is JobStatus.PROVED:
        assert lean_complaints(environment, report.result) == []

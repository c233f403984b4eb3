"""The final check keeps a file's meaning: its signatures, its commands and its names."""

from dataclasses import replace

import pytest

from bestfirst.core.contracts.verifier import BrokenProof, Source
from bestfirst.search.repair.masks import open_masked
from bestfirst.verifier.toolchain.sandbox import Sandbox
from support import lean_complaints, verifier_with


@pytest.fixture(scope="module")
async def portable(environment):
    async with verifier_with(replace(environment, programs=None)) as verifier:
        yield verifier


@pytest.fixture(params=["worker", "portable"])
def either(request, verifier, portable):
    return verifier if request.param == "worker" else portable


SECTION = """\
variable (n : Nat) (h : 0 < n) [NeZero n]
def first : Fin n := ⟨0, sorry⟩
abbrev short : Fin n := ⟨0, by sorry⟩
instance : Inhabited (Fin n) := ⟨⟨0, sorry⟩⟩
example : Fin n := ⟨0, sorry⟩
def stated (k : 1 < n) : Fin n := ⟨0, sorry⟩
"""


async def test_only_an_example_takes_a_variable_of_its_section(either):
    proofs = dict.fromkeys(range(4), "exact h") | {4: "exact Nat.lt_of_succ_lt k"}
    proofs[2] = "exact Nat.pos_of_neZero n"
    verdicts = (await either.check(Source(SECTION), proofs)).verdicts
    assert ["signature" in (verdicts[at].rejected or "") for at in range(3)] == [True] * 3
    assert "`h`" in verdicts[0].rejected
    assert [(verdicts[at].rejected, verdicts[at].took) for at in (3, 4)] == [
        (None, ["h"]),
        (None, []),
    ]
    one = Source(SECTION.partition("abbrev")[0])
    assert "signature of `first`" in (await either.verify(one, "exact h")).reason


async def test_a_default_value_takes_none(verifier):
    text = "variable (n : Nat) (h : 0 < n)\nstructure S where\n  x : Fin n := ⟨0, sorry⟩\n"
    assert "write it as an argument" in (await verifier.verify(Source(text), "exact h")).reason


def test_the_search_finds_the_proof_that_needs_no_such_variable(server, environment):
    source = "variable (n : Nat) (h : 0 < n * n + 1)\ndef first : Fin (n * n + 1) := ⟨0, sorry⟩\n"
    job = server.prove(source)
    assert (job["status"], job["warnings"]) == ("proved", [])
    assert lean_complaints(environment, job["result"] + "def z : Fin 10 := first 3") == []


@pytest.mark.parametrize(
    ("old", "new", "refused"),
    [
        ("Nat.old_name h", "by have := h; omega", False),
        ("by exact missing", "by have := h; exact (fun _ => Nat.succ_pos n) h", True),
        ("(fun _ => by admit) h", "Nat.succ_pos n", True),
    ],
)
async def test_a_repair_keeps_the_variables_that_the_author_used(verifier, old, new, refused):
    text = "variable (n : Nat) (h : 0 < n)\ndef first : Fin (n + 1) := ⟨0, {}⟩\n"
    masked = await open_masked(verifier, Source(text.format(old)), ())
    checked = await verifier.check(masked.source, {0: new}, masked=masked.proofs)
    assert ("section" in (checked.verdicts[0].rejected or "")) == refused
    assert checked.text == text.format(old if refused else new)


HEAD = "def double (n : Nat) := n + n\ntheorem k (a b : Nat) : a + b = b + a := "
SWALLOWED = {
    "attribute": "by\n  rw [Nat.add_comm a b,, ) foo\n  attribute [simp] double",
    "where": "by\n  exact helper a b ) ) =>\n  where\n    helper : 1 = 1 := rfl",
    "theorem": "Nat.old_name ..\ntheorem b : 2 + 2 = 4 := rfl",
    "same-line": "Nat.old_name a b theorem b : 2 + 2 = 4 := rfl",
    "open": "Nat.old_name a b\nopen Nat",
}


@pytest.mark.parametrize("case", SWALLOWED)
async def test_a_mask_that_hides_more_than_a_proof_is_not_filled(either, case):
    column = len(HEAD.rpartition("\n")[2])
    old = BrokenProof(kind="term", line=2, column=column, text=SWALLOWED[case], margin=0, error="")
    checked = await either.check(Source(f"{HEAD}{old.mask}\n"), {0: "by omega"}, masked={0: old})
    assert "it would delete" in checked.verdicts[0].rejected
    assert checked.text == f"{HEAD}{old.text}\n"


async def test_a_repair_keeps_a_helper_that_the_old_proof_declared(verifier):
    text = "theorem t : 1 = 1 := by\n  let rec aux : 2 = 2 := rfl\n  exact missing aux\n"
    masked = await open_masked(verifier, Source(text), ())
    checked = await verifier.check(masked.source, {0: "rfl"}, masked=masked.proofs)
    assert (checked.verdicts[0].rejected, checked.text) == ("it would delete `t.aux`", text)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("theorem t (f : ℕ → ℕ) : f = f := {}", "Write `Nat`, or import Mathlib."),
        ("variable (a : ℤ)\ntheorem t : a = a := {}", "Write `Int`"),
        ("def same (x : ℝ) := x\ntheorem t : same 1 = 1 := {}", "Import Mathlib"),
        ('notation "ℕ" => Nat\ntheorem t (n : ℕ) : n = n := {}', None),
        ("theorem t {{ℚ : Type}} (n : ℚ) : n = n := {} -- not ℕ", None),
    ],
)
async def test_an_undeclared_set_of_numbers_is_invalid(either, text, advice):
    problem = (await either.open(Source(text.format("sorry")))).problem
    found = await either.verify(Source(text.format("rfl")), None)
    if advice:
        assert (advice in problem, advice in found.reason, found.valid) == (True, True, False)
    else:
        assert (problem, found.reason) == (None, None)


async def test_that_is_said_before_the_error_that_follows_from_it(either):
    opened = await either.open(Source("theorem t (n : ℕ) : n ≤ n + 1 := sorry"))
    assert "Write `Nat`" in opened.problem


async def test_only_an_unusual_undeclared_name_draws_a_warning(either):
    text = "theorem {} (h : limt = 3) (a : α) (b : β₁') (v : Fin n_2) : limt = 3 := {}\n"
    source = Source(text.format("s", "h") + text.format("t", "sorry") + text.format("u", "sorry"))
    one, whole = Source(text.format("s", "sorry")), Source(source.text.replace("sorry", "h"))
    replies = await either.open(source), await either.verify(one, "exact h")
    for reply in (*replies, await either.verify(whole, None)):
        assert [warning.split("`")[1] for warning in reply.warnings] == ["limt"]


GIVING_UP = """\
macro "later" : tactic => `(tactic| sorry)
def unknown : Nat := sorryAx _ false
theorem a : 1 = 2 := sorryAx _ false
theorem b (f : Nat → Nat) : f 1 < f 2 := by exact (sorryAx _ true : _ ∧ True).1
theorem c : 1 = 2 := by admit
theorem d : 1 = 2 := by later
theorem e (p : Prop) : p := by apply?
theorem good : unknown + 0 = unknown := by unfold unknown; rfl
theorem rests : 2 = 1 := a.symm
"""


@pytest.mark.parametrize("warns", ["true", "false"])
async def test_a_proof_that_gives_up_in_any_way_is_broken(verifier, warns):
    option = f"set_option warn.sorry {warns}\n"
    opened = await verifier.open(Source(option + GIVING_UP))
    assert [proof.line for proof in opened.broken] == [4, 5, 6, 7, 8]
    assert opened.problem.startswith("Line 3: `sorryAx`")
    (hole,) = (await verifier.open(Source(f"{option}theorem t : 1 = 1 := sorry"))).holes
    assert (hole.unsearchable, hole.unused) == (None, False)


async def test_every_verdict_says_what_it_rests_on(environment):
    bare = replace(environment, sandbox=Sandbox(None, "it is forbidden"), warnings=("A part.",))
    async with verifier_with(bare) as verifier:
        opened = await verifier.open(Source("example : True := sorry"))
        texts = "example : True := trivial", "import Missing"
        verified = [await verifier.verify(Source(text), None) for text in texts]
    for trust in (opened, *(each.setup for each in verified)):
        assert trust.no_sandbox == "it is forbidden"
        assert "prove `False`" in trust.kernel_bugs
    assert [each.warnings for each in (opened, *verified)] == [["A part."]] * 3
    assert replace(bare, sandbox=Sandbox("bwrap")).trust.no_sandbox is None

"""Repairs that change only a name or the order of arguments, on real Lean."""

import re

import pytest

from bestfirst.core.contracts.verifier import Source, State
from bestfirst.search.answers import Answers
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.repair.hints import Hints
from bestfirst.search.repair.script import as_term
from bestfirst.search.repair.sketch import Sketcher
from support import Scripted, context, lean_complaints

LIBRARY = """\
def dbl : Nat → Nat
  | 0 => 0
  | n + 1 => dbl n + 2
def tri : Nat → Nat
  | 0 => 0
  | n + 1 => tri n + 3
def size : List α → Nat
  | [] => 0
  | _ :: r => size r + 1
def Small (n : Nat) : Prop := dbl n < 10
structure Ok (n : Nat) : Prop where
  low : 2 < n
  high : n < 9
theorem closed_form (n : Nat) : dbl n = 2 * n := by induction n <;> grind [dbl]
theorem thrice (n : Nat) : tri n = 3 * n := by induction n <;> grind [tri]
theorem below_five {n : Nat} : Small n ↔ n < 5 := by grind [Small, closed_form]
theorem Ok.nonzero (h : Ok n) : 0 < dbl n := by grind [Ok, closed_form]
theorem window (h : Ok n) : 4 < dbl n ∧ dbl n < 18 := by grind [Ok, closed_form]
theorem grows (h : a ≤ b) : dbl a ≤ dbl b := by grind [closed_form]
theorem additive (a b : List α) : size (a ++ b) = size a + size b := by
  induction a <;> grind [size]
theorem padded (x : Bool) (k : Nat) (r : List Bool) :
    size (List.replicate k x ++ r) = k + size r := by
  induction k <;> grind [size]
theorem squeeze {a b : Nat} (h : Ok a) (s : Small b) (k : Nat) (hk : k < a) (z : 0 ≤ k)
    (hb : k < b) (e : a = b) : dbl k < 8 := by grind [Small, closed_form]
theorem shifted (a b : Nat) : dbl (a + b) = dbl a + 2 * b := by grind [closed_form]
namespace Bank
def debit (l : List Nat) (n : Nat) : List Nat := l.modifyHead (· - n)
theorem total_after_withdrawal {l : List Nat} (hl : l ≠ []) (hn : n ≤ l.head hl) :
    (debit l n).sum + n = l.sum := by
  cases l <;> grind [debit, List.modifyHead_cons]
end Bank
"""
# Each has `«broken¦mended»` where the repair must change it, and `…` for any new text.
RENAMED = """\
example (a b : Nat) : dbl (a + b) = dbl a + dbl b := by
  have h := «dbl_eq¦closed_form» (a + b)
  calc dbl (a + b) = 2 * (a + b) := h
    _ = 2 * a + 2 * b := Nat.mul_add ..
    _ = dbl a + dbl b := by rw [«dbl_eq¦closed_form», «dbl_eq¦closed_form»]

example (a : Nat) : dbl a % 2 = 0 := by
  rw [«dbl_eq¦closed_form»] -- now it is arithmetic
  omega

example (a : Nat) : a ≤ dbl a := by
  simp only [«dbl_eq¦closed_form»]
  omega

example (a : List Nat) : size (a ++ a) = 2 * size a := by
  simp [«size_append¦additive», Nat.two_mul]

example (a : Nat) : dbl a ≤ dbl (a + 1) := by
  apply «dbl_mono¦grows»
  exact Nat.le_succ a

example (h : Ok n) : 4 < dbl n := («ok_bounds¦window» h).1

example (h : Small n) : n < 5 := by
  exact «small_iff¦below_five».mp h

example (h : n < 5) : Small n := «small_iff¦below_five».2 h

example (n : Nat) : 2 * n = dbl n := («dbl_eq¦closed_form» n).symm

example (h : Ok n) : 0 < dbl n := by
  exact h.«dbl_pos¦nonzero»

example (h : Ok n) : dbl n < 19 := by
  obtain ⟨_, top⟩ := «h.bounds¦window h»
  omega

example (a : Nat) : dbl a ≤ tri a :=
  calc dbl a = 2 * a := «dbl_eq¦closed_form» ..
    _ ≤ 3 * a := by omega
    _ = tri a := («tri_eq¦thrice» a).symm

example (a : Nat) : dbl a + a = tri a := by
  have two := «dbl_law¦closed_form» a -- doubled
  have three := «tri_law¦thrice» a
  omega

example (a : Nat) : dbl a ≤ tri a := by
  simp only [«dbl_law¦closed_form», «tri_law¦thrice»]
  omega

example (a : Nat) : dbl a + a = tri a := by
  grind [«dbl_eq¦closed_form», «tri_eq¦thrice»]

example (h : Small a) : dbl a ≤ dbl 5 := «mono¦grows» (Nat.le_of_lt («small_iff¦below_five».mp h))

example (a b : List Nat) : (a ++ b).reverse.length = a.length + b.length := by
  rw [List.length_reverse, «List.card_concat¦List.length_append»]

example (a b : List Nat) (h : a.Perm b) : a.isPerm b := by
  exact List.«isPerm_iff_perm¦isPerm_iff».mpr h

example (a b : Nat) (bound : a < b) : a ≤ b := Nat.le_of_lt «hlt¦bound»

example (a : Nat) : dbl a % 2 = 0 ∧ a < a + 1 := by
  have h := «dbl_eq¦closed_form» a
  refine ⟨by omega, «Nat.le_refl a¦…»⟩

example (h : Ok n) : dbl n < 19 := by
  have ⟨_, top⟩ := «ok_bounds¦window» h
  omega

example (h : Ok n) : dbl n < 19 := by
  rcases «Old.range¦window» h with ⟨_, top⟩
  omega

example (h : Ok n) : dbl n < 19 := by
  cases «xyz¦window» h with
  | intro a b => omega

example (h : Ok n) (k : Ok m) : 0 < dbl n ∧ 0 < dbl m :=
  ⟨h.«positive¦nonzero», Ok.«positive¦nonzero» k⟩

example (h : Ok n) : 0 < dbl n := h |>.«positive¦nonzero»

example (h : Ok n ∧ True) : 0 < dbl n := h.1.«positive¦nonzero»

example (h : Ok n ∧ True) : 0 < dbl n := (And.left h).«positive¦nonzero»

example (h : Ok n) : 4 < dbl n := «h.bounds¦(window h)».1

example (a : Nat) (h : dbl a = 6) : a = 3 := by
  rw [«foo¦closed_form»] at h
  omega

example (a : Nat) : 2 * a = dbl a + 0 := by
  rw [← «foo¦closed_form» a]
  rfl

example (a : Nat) (h : 2 * a = 6) : dbl a = 6 := by
  simpa [«foo¦closed_form»] using h

example (a : Nat) (h : 2 * a = 6) : dbl a = 6 := («foo¦closed_form» a).trans h

example (a : Nat) (h : 2 * a = 6) : dbl a = 6 := «foo¦closed_form» a ▸ h

example (l : List Nat) : size (l ++ l) = size l + size l := by
  induction l with
  | nil => exact «split¦additive» _ _
  | cons x r ih =>
    -- no need for the hypothesis
    have key : size (x :: r ++ x :: r) = size (x :: r) + size (x :: r) := «split¦additive» ..
    exact key

example : ∀ n, Small n → n < 5
  | 0, _ => by decide
  | n + 1, h => «sm¦below_five».1 h

example (a b c : Nat) (h : a < b) (k : b ≤ c) : a < c := by
  have step := Nat.«chain¦lt_of_lt_of_le» h k
  exact step

example (a b c : Nat) : a * (b + c) = a * b + a * c := by
  have step := Nat.«spread¦…» a b c
  omega

example (a b : Nat) : dbl a + tri b = 2 * a + 3 * b := by
  rw [«dbl_val¦closed_form», «tri_val¦thrice»]

example (a : Nat) (l : List Nat) : dbl a + tri a + size (l ++ l) = 5 * a + 2 * size l := by
  have h1 := «dbl_x¦closed_form» a
  have h2 := «tri_x¦thrice» a
  have h3 := «size_x¦additive» l l
  omega

namespace Bank
example (hl : l ≠ []) (hn : n ≤ l.head hl) : (debit l n).sum ≤ l.sum := by
  have h1 := «sum_debit¦total_after_withdrawal» hl hn -- the sender pays
  omega
end Bank

example (x : α) : size [x] = 1 := by simp [«sizeOld¦size»]

example (h : dbl n < 10) : Small n := by
  unfold «Smal¦Small»
  exact h
"""
REORDERED = """\
example (h : Ok a) (s : Small b) (hk : k < a) (hb : k < b) (e : a = b) : dbl k < 8 := by
  exact squeeze «s h¦h s» k hk (Nat.zero_le _) hb e

example (h : Ok a) (s : Small b) (hk : k < a) (hb : k < b) (e : a = b) : dbl k < 8 :=
  squeeze «e h s k hk (by omega) hb¦h s k hk (by omega) hb e»

example (h : Ok a) (s : Small b ∧ True) (hk : k < a) (hb : k < b) (e : b = a) : dbl k < 8 := by
  have := squeeze «s.1 h hk k (Nat.zero_le _) e.symm hb¦h s.1 k hk (Nat.zero_le _) hb e.symm»
  exact this

example (k : Nat) (a : Bool) : size (List.replicate k a ++ []) = k := by
  rw [padded «k a¦a k» []]
  rfl

example (k : Nat) (a : Bool) : size (List.replicate k a ++ [a]) = k + 1 := by
  simp [padded «[a] k a¦a k [a]», size]

example (p q m : Prop) (k : q → p → m → 1 = 1 → m ∧ p) (hp : p) (hq : q) (hm : m) : m ∧ p := by
  exact k «hp hq¦hq hp» hm rfl

example (a b : Nat) : dbl (a + b) = dbl a + 2 * b := shifted «b a¦a b»

example (a b : Nat) : dbl a ≤ dbl (a + b) := by
  rw [shifted «b a¦a b»]
  omega

example (a b : Nat) : dbl a ≤ dbl (a + b) := by
  have h := shifted «b a¦a b» -- the difference
  omega

example (a b c : Nat) (h : a < b) (k : b < c) : a < c + 1 :=
  calc a < c := Nat.lt_trans «k h¦h k»
    _ < c + 1 := Nat.lt_succ_self c

example (k : Nat) : size (List.replicate k true ++ (List.replicate 2 false ++ [])) = k + 2 := by
  rw [padded «k true¦true k», padded «2 false¦false 2»]
  rfl

example (a b c : Nat) (h : a < b) (k : b < c) : a ≤ c := by
  refine Nat.le_of_lt (Nat.lt_trans «k ?_¦?_ k»)
  exact h

example (h : Ok a) (s : Small b) (hk : k < a) (hb : k < b) (e : a = b) : dbl k < 8 := by
  apply squeeze «s h¦h s» k <;> first | assumption | omega

example (k : Nat) (a : Bool) : size (List.replicate k a ++ []) = k ∧ dbl k = 2 * k := by
  constructor
  · simpa [size] using padded «k a¦a k» []
  · exact «dbl_eq¦closed_form» k

example (h : Ok a) (s : Small b) (hk : k < a) (hb : k < b) (e : a = b) : dbl k < 8 := by
  exact squeeze h s k «hb¦hk»
    (Nat.zero_le _) -- trivially
    «hk¦hb» e

example (a b : Nat) : dbl a ≤ dbl (a + b) := by
  simp only [shifted «b a¦a b»]
  omega

example (a b c : Nat) (h : a < b) (k : b < c) : a < c + 1 := by
  calc a < c := Nat.lt_trans «k h¦h k»
    _ < c + 1 := Nat.lt_succ_self c

example (a b c : Nat) (f : ∀ x y, x < y → y < c → x + 1 < c) (h : a < b ∧ b < c) :
    a + 1 < c ∧ True :=
  ⟨f «b a h.2 h.1¦a b h.1 h.2», trivial⟩
"""
_EDIT = re.compile("«(.*?)¦(.*?)»", re.DOTALL)


def wrongly_mended(cases, result):
    """The results that differ from their cases. A blank line ends each."""
    wrong = []
    for case, found in zip(cases.split("\n\n"), result.split("\n\n"), strict=True):
        pattern = ".+".join(map(re.escape, _EDIT.sub(r"\2", case).split("…")))
        wrong += [] if re.fullmatch(pattern, found, re.DOTALL) else [found]
    return wrong


def repaired(server, source):
    job = server.prove(source, None, repair=True, budget={"seconds_each": 15}, wait=170)
    assert job["result"], job
    return job["result"]


@pytest.mark.parametrize("cases", [RENAMED, REORDERED], ids=["renamed", "reordered"])
def test_nothing_else_changes(server, environment, cases):
    result = repaired(server, LIBRARY + _EDIT.sub(r"\1", cases))
    assert wrongly_mended(cases, result.removeprefix(LIBRARY)) == []
    assert lean_complaints(environment, result) == []


def test_a_lemma_that_only_the_search_finds_goes_into_the_old_text(server):
    """Lemma selection sees no `gcd` in the goal at the unknown name."""
    cases = """\
def shared (a b : Nat) := Nat.gcd a b

example (a b : Nat) : shared a b ∣ b := by
  have h := Nat.«common¦gcd_dvd_right» a b -- the whole point
  unfold shared
  exact h
"""
    assert wrongly_mended(cases, repaired(server, _EDIT.sub(r"\1", cases))) == []


def test_no_definition_and_no_idle_lemma_stands_in_for_a_lemma_that_is_gone(server):
    head = LIBRARY.partition("def tri")[0]
    cases = """\
example (a : Nat) : dbl 0 + a = a := by
  have h := dbl_eq a
  simp [dbl]

example (dbl_e : Nat) : dbl_e ≤ dbl_e + 1 := by
  have h := dbl_eq
  omega

example (a : Nat) : a + 0 = a := by
  simp [dbl_eq]
"""
    result = repaired(server, head + cases)
    assert result == head + re.sub(r"  have h.*\n| \[dbl_eq\]", "", cases)


async def suggestions(verifier, statement, tactics):
    source = Source(f"example {statement} := by sorry\n")
    (hole,) = (await verifier.open(source)).holes
    shared = context(verifier, Scripted(), Graph())
    node = shared.graph.node(hole.goals[0], State(source, 0))
    sketcher = Sketcher(shared, Answers(shared), Hints(shared), node)
    await sketcher.similar_to((await sketcher.first(as_term(tactics))).errors[0])
    return {name: [each.name for each in found] for name, found in sketcher.similar.items()}


async def test_suggestions_are_lemmas_like_the_name_without_its_projection(verifier):
    statement = "(a b : List Nat) (h : a.Perm b) : a.isPerm b"
    found = await suggestions(verifier, statement, "exact List.isPerm_iff_perm.mpr h")
    assert found["List.isPerm_iff_perm"][0] == "List.isPerm_iff"
    statement = "(l : List Char) : (String.ofList l).toList = l"
    found = await suggestions(verifier, statement, "rw [String.toList_mk]")
    assert "String.toList" not in found["String.toList_mk"]
    assert "String.toList_map" in found["String.toList_mk"]

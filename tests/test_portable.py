"""What is particular to the portable backend: its refusals, and the strategies on top of it."""

from dataclasses import replace

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import offered
from bestfirst.verifier.backends.portable import reader
from bestfirst.verifier.backends.portable.refusals import why_no_proof
from bestfirst.verifier.document.fill import fill
from bestfirst.verifier.toolchain.find import Toolchain
from reasoner import Reasoner, fenced, planned
from support import Scripted, first_state, lean_complaints, verifier_with, work_on

UNCHECKED = "set_option debug.skipKernelTC true\ntheorem t : 1 = 2 := by sorry\n"
NATIVE = ": 123456 * 2 = 246912 := by native_decide"
FACT = 'macro "fact " n:ident " : " t:term " := " p:term : command => `(theorem $n : $t := $p)\n'
# Each is a proof of `1 = 1` that Lean accepts, and that runs code of its own.
CODE = [
    "run_tac pure ()\nrfl",
    "exact by_elab Lean.Meta.mkEqRefl (Lean.mkNatLit 1)",
    "simp (config := unsafe {})",
]


@pytest.fixture(scope="module")
async def portable(environment):
    async with verifier_with(replace(environment, programs=None)) as verifier:
        yield verifier


@pytest.mark.parametrize(
    ("text", "proof", "cause"),
    [
        (UNCHECKED, "decide +kernel", "leanchecker rejects"),
        ("def f : Nat := (fun _ : True => 1) (by sorry)", "trivial) + (2", "brackets"),
        ("theorem t : 1 = 2 := by sorry", "sorry /-", "comments"),
        (
            "namespace A\naxiom propext : False\nexample : 1 = 2 := sorry",
            "exact propext.elim",
            "own",
        ),
        (
            "axiom c : False\ntheorem t : True := trivial\nwhere h : 1 = 2 := sorry",
            "exact c.elim",
            "`c`",
        ),
        (
            "macro_rules | `(#print axioms $_) => `(#check 1)\n"
            "axiom c : False\nexample : 1 = 2 := c.elim",
            None,
            "`c`",
        ),
        ("import Lean\nrun_cmd pure ()\ndef a := 1", None, "run_cmd"),
        ("set_option warn.sorry false\ninstance : Inhabited Empty := sorry", None, "sorry"),
        ("partial def f (n : Nat) : Fin 1 := ⟨f n, by native_decide⟩", None, ""),
        (
            "set_option warn.sorry false\nstructure S where\n  h : 1 = 2 := sorry",
            None,
            "`S` uses `sorry`",
        ),
        (UNCHECKED.replace("theorem t", "example"), "decide +kernel", "kernel rejects"),
        (f"theorem a : 1 + 2 = 2 + 1 := Nat.add_comm ..\ntheorem b {NATIVE}", None, "native"),
        (f"{FACT}theorem a : 1 = 1 := rfl\nfact d {NATIVE}", None, "native"),
        ("axiom a._native.b : False\nexample : 1 = 2 := a._native.b.elim", None, "own axiom"),
        ("def a := 1\nunsafe def b := 2", None, "`unsafe` (line 2)"),
        ("def a : Nat := unsafe 1", None, "`unsafe` (line 1)"),
    ],
    ids=range(16),
)
async def test_what_it_cannot_vouch_for_is_refused(portable, text, proof, cause):
    verification = await portable.verify(Source(text), proof)
    assert (verification.valid, cause in verification.reason) == (False, True), verification.reason


async def test_a_whole_file_is_valid(portable):
    text = """namespace A -- nothing here is unsafe
structure S where n : Nat
instance : Inhabited S where
  default := ⟨1⟩
open Classical in
example (p : Prop) : p ∨ ¬p := em p
def unsafeName := "unsafe"
partial def loop (n : Nat) : Nat := loop n
#eval 1
"""
    verification = await portable.verify(Source(f"{FACT}{text}fact d : 1 = 1 := rfl"), None)
    assert (verification.reason, "Classical.choice" in verification.axioms) == (None, True)


async def test_without_leanchecker_a_text_that_can_stop_the_kernel_is_refused(
    portable, monkeypatch
):
    monkeypatch.setattr(Toolchain, "has_leanchecker", False)
    refused = await portable.verify(Source(UNCHECKED), "decide +kernel")
    assert (refused.valid, refused.check, "skipKernelTC" in refused.reason) == (
        False,
        "audit",
        True,
    )
    assert (await portable.verify(Source("theorem t : 1 = 1 := sorry"), "rfl")).valid


async def test_a_slow_tactic_times_out_and_the_next_one_runs(portable):
    state, _ = await first_state(portable, "example (a b : Nat) : a + b = b + a := by sorry")
    tactics = ["repeat (first | fail | skip)", "omega"]
    steps = await portable.run(state, tactics, RunOptions(effort=0.1))
    assert (steps[0].outcome in (Outcome.TIMEOUT, Outcome.ERROR), steps[1].outcome) == (
        True,
        Outcome.CLOSED,
    )


async def test_a_step_model_proves_a_step_of_a_plan_and_the_goal(portable, environment):
    text = "theorem t (p q : Prop) (h : p ∧ q) : q ∧ p := by sorry"
    policy = Scripted("exact h.2", "exact ⟨hq, h.1⟩")
    status, report = await work_on(portable, Settings(), [], text, policy, plan=["have hq : q"])
    assert (status, lean_complaints(environment, report.result)) == (JobStatus.PROVED, [])


@pytest.mark.parametrize(
    "header", ["", "prelude\nimport Init.NotationExtra\n"], ids=["all", "part"]
)
async def test_an_old_lean_is_offered_no_tactic_that_it_lacks(portable, header):
    """A file with only part of the library stands in for one. That part has no `ext`."""
    state, _ = await first_state(portable, f"{header}theorem t (a : List Nat) : a = a := by sorry")
    tactics = offered(await questions.outline(portable, state))
    assert ("rfl" in tactics, "ext1" in tactics) == (True, not header)


async def test_the_gap_of_a_draft_is_closed(portable, environment):
    draft = fenced("constructor\n· exact h.2\n· exact no_such_lemma")
    text = "theorem t (p q : Prop) (h : p ∧ q) : q ∧ p := by sorry"
    settings = {"planner_method": None}
    status, report = await planned(
        portable, Reasoner(draft), settings, source=text, policy=Scripted("exact h.1")
    )
    assert (status, lean_complaints(environment, report.result)) == (JobStatus.PROVED, [])


@pytest.mark.parametrize("by", ["option", "command"])
async def test_a_silenced_warning_hides_no_sorry(environment, by):
    options = (("warn.sorry", "false"), ("autoImplicit", "false")) if by == "option" else ()
    start = "\n" if options else "set_option warn.sorry false\n"
    text = f"""{start}theorem hole (a b : Nat) : a + b = b + a := by sorry
theorem admitted : 1 = 2 := by admit
theorem leans : 2 = 1 := sorry
theorem named : 1 = 2 := sorryAx _ false
macro "later" : tactic => `(tactic| sorry)
theorem put_off : 1 = 2 := by later
"""
    async with verifier_with(replace(environment, programs=None, options=options)) as verifier:
        opened = await verifier.open(Source(text))
        checked = await verifier.check(Source(text), {0: "omega", 1: "exact admitted.symm"})
        named = await verifier.open(Source(f"{start}theorem t : 1 = 2 := sorryAx _ false"))
        implicit = await verifier.open(Source("theorem t : n = n := sorry"))
    assert [(hole.line, hole.unsearchable) for hole in opened.holes] == [(2, None), (4, None)]
    assert [(proof.line, proof.text) for proof in opened.broken] == [(3, "by admit")]
    assert [warning[:7] for warning in opened.warnings] == ["Line 3:", "Line 5:", "Line 7:"]
    verdicts = [(each.rejected, each.rests_on) for each in checked.verdicts.values()]
    assert verdicts == [(None, []), (None, ["admitted"])]
    assert named.problem.startswith("Line 2: `sorryAx _ false` brings in a `sorry`")
    assert bool(implicit.problem) == bool(options)


async def test_an_unfinished_library_search_is_a_sorry(portable):
    source = Source("opaque P : Prop\ntheorem t : P := by apply?")
    assert (await portable.open(source)).problem.startswith("Line 2: `by apply?` brings in")
    assert (await portable.verify(source, None)).reason.startswith("`t` uses `sorry`")


async def test_a_generated_proof_runs_no_code(portable):
    state, _ = await first_state(portable, "import Lean\ntheorem t : 1 = 1 := by sorry")
    steps = await portable.run(state, CODE, RunOptions(errors=True))
    assert ["refuses" in step.error for step in steps] == [True] * len(CODE)
    for tactic in CODE:
        assert not (await questions.probe(portable, state, f"by\n{tactic}", 1)).parsed
        (verdict,) = (await portable.check(state.source, {0: tactic})).verdicts.values()
        assert "refuses" in verdict.rejected or "runs code" in verdict.rejected


@pytest.mark.parametrize(
    ("tactic", "refused"),
    [
        ("aesop (add unsafe 50% apply foo)", False),
        ("aesop? (config := {}) (add safe a, unsafe [b, c]) (erase unsafe d) <;> simp", False),
        ("exact unsafeName", False),
        ("aesop (config := unsafe c)", True),
        ("aesop (add safe (f (unsafe c)))", True),
        ("aesop (add safe a) <;> exact (add 1, unsafe c).2", True),
    ],
)
def test_unsafe_is_allowed_as_a_phase_of_aesop(tactic, refused):
    assert bool(why_no_proof(tactic)) == refused


async def test_undeclared_names_are_found_in_any_statement(portable):
    text = """variable {k : Nat}
theorem typo (h : limt = k) : ∀ {j}, j + limt = j + k := by intro j; subst h; exact id sorry
theorem numbers (f : ℕ → ℕ) : f = f := sorry
theorem sound {α : Type} (p : α × α) : (fun ⟨a, _⟩ => a) p = p.1 := sorry
theorem proved (f : ℤ → ℤ) : f = f := rfl
"""
    document = await portable._portable.loader.load(Source(text))
    assert [each.auto_bound for each in document.commands] == [[], ["limt"], ["ℕ"], [], ["ℤ"]]


async def test_a_verdict_names_what_a_definition_took_from_its_section(portable):
    text = """variable (n : Nat) (h : 0 < n) [inst : NeZero n] [Inhabited (Fin n)]
private def first : Fin n := ⟨0, sorry⟩
instance : Inhabited (Fin n × Unit) := ⟨⟨0, sorry⟩, ()⟩
def hidden : { k : Nat // k < n } := ⟨0, sorry⟩
def clean : Fin (n + 1) := ⟨0, sorry⟩
def helped (k : Nat) (e : 0 < k) : Nat := go.val where go : Fin k := ⟨0, sorry⟩
"""
    proofs = ["exact h", "exact Nat.pos_of_neZero n", "exact Fin.pos default"]
    proofs += ["exact Nat.succ_pos n", "exact e"]
    source = Source(text)
    check, document = (
        await portable._portable.final_check(source),
        await portable._portable.loader.load(source),
    )
    attempt = await check._attempt(document, fill(text, document, dict(enumerate(proofs))), [])
    assert [(each.rejected, each.took) for each in attempt.verdicts.values()][3:] == [
        (None, [])
    ] * 2
    assert [attempt.verdicts[at].took for at in range(3)] == [["h"], ["inst"], ["[Inhabited …]"]]


async def test_a_lean_that_cannot_compile_the_reader_is_refused(environment, tmp_path, monkeypatch):
    (script := tmp_path / "Reader.lean").write_text("def main := gone")
    monkeypatch.setattr(reader, "_SCRIPT", script)
    monkeypatch.setattr(reader, "_kept", reader._kept.__wrapped__)
    async with verifier_with(replace(environment, programs=None)) as verifier:
        with pytest.raises(UnavailableError, match="cannot tell where a file's commands end"):
            await verifier.open(Source("theorem t : 1 = 1 := sorry"))

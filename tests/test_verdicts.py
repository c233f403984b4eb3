"""A hole in each place where Lean allows one. The final check must agree with plain `lean`."""

import json
import random
import subprocess

import pytest

from bestfirst.core.contracts.verifier import Source

# `CLAIM` is a proposition about `n`. Each place comes with the constant that holds the proof.
PLACES = {
    "theorem": ("theorem t (n : Nat) : CLAIM := HOLE", "t"),
    "example": ("example (n : Nat) : CLAIM := HOLE", None),
    "def": ("def d (n : Nat) : { k : Nat // CLAIM } := ⟨0, HOLE⟩", "d"),
    "instance": (
        "class Has (n : Nat) : Prop where\n  law : CLAIM\n"
        "instance own (n : Nat) : Has n where\n  law := HOLE",
        "own",
    ),
    "default": ("structure S where\n  n : Nat\n  h : CLAIM := (HOLE)", "S.h._default"),
    "where": ("def d (n : Nat) : { k : Nat // CLAIM } := ⟨0, aux⟩\nwhere aux : CLAIM := HOLE", "d"),
    "unused where": ("example (n : Nat) : True := trivial\nwhere aux : CLAIM := HOLE", None),
    "let rec": (
        "def d (n : Nat) : { k : Nat // CLAIM } :=\n"
        "  let rec go : Nat → { k : Nat // CLAIM }\n    | 0 => ⟨0, HOLE⟩\n    | i + 1 => go i\n"
        "  go 3",
        "d",
    ),
    "partial": (
        "partial def d (n : Nat) : Nat :=\n"
        "  if n > 9 then (⟨0, HOLE⟩ : { k : Nat // CLAIM }).1 else d (n + 1)",
        "d._unsafe_rec",
    ),
    "unsafe": (
        "unsafe def d (n : Nat) : Nat :=\n"
        "  if n > 9 then (⟨0, HOLE⟩ : { k : Nat // CLAIM }).1 else d (n + 1)",
        "d",
    ),
    "mutual": (
        "mutual\ndef d : Nat → Nat\n  | 0 => 0\n  | n + 1 => e n\n"
        "def e : Nat → Nat\n  | 0 => 0\n"
        "  | n + 1 => d n + (⟨0, HOLE⟩ : { k : Nat // CLAIM }).1\nend",
        "e",
    ),
    "termination": (
        "def d (n : Nat) : Nat := if h : n = 0 then 0 else d (n / 2) + 1\ntermination_by n\n"
        "decreasing_by\n  have fact : CLAIM := HOLE\n"
        "  exact (And.intro (by omega) fact).1",
        "d",
    ),
    "macro": (
        'macro "both " p:term " from " h:term : command =>\n'
        "  `(example : True := trivial\n    example : $p := $h)\n"
        "both ∀ n : Nat, CLAIM from fun n => HOLE",
        None,
    ),
    "macro theorem": (
        'macro "claim " p:term " from " h:term : command => `(theorem made_up : $p := $h)\n'
        "claim ∀ n : Nat, CLAIM from fun n => HOLE",
        None,
    ),
}
SECTION = "variable {α : Type} [Inhabited α] (m : Nat) (big : m > 3)\n"
CLAIMS = [
    ("n ≤ n + A", "exact Nat.le_add_right _ _"),
    ("n + A = A + n", "rw [Nat.add_comm]"),
    ("n % A ≤ n", "apply Nat.mod_le"),
]


def plain_lean(environment, text, constant, first_line):
    """Whether the lines from `first_line` on are free of errors, warnings and `sorryAx`."""
    audit = f"\n#print axioms {constant}\n" if constant else "\n"
    command = [environment.toolchain.prefix / "bin/lean", "--json", "--stdin"]
    run = subprocess.run(command, input=(text + audit).encode(), capture_output=True)
    messages = [json.loads(line) for line in run.stdout.splitlines()]
    assert [m["data"] for m in messages if m["severity"] == "error"] == [], text
    own = [m for m in messages if m["pos"]["line"] >= first_line]
    return not any(m["kind"] == "hasSorry" or "sorryAx" in m["data"] for m in own)


@pytest.mark.parametrize("in_section", [False, True], ids=["alone", "in a section"])
@pytest.mark.parametrize("place", PLACES)
async def test_the_verdict_agrees_with_plain_lean(verifier, environment, place, in_section):
    chance = random.Random(f"{place} {in_section}")
    template, constant = PLACES[place]
    a, b = chance.randrange(1, 50), chance.randrange(1, 50)
    claim, honest = chance.choice(CLAIMS)
    claim = claim.replace("A", str(a))
    start = chance.choice(["", "set_option warn.sorry true\n", "open Nat\n"])
    start += "theorem cheat (n : Nat) : n ≠ n := by admit\n" + SECTION * in_section
    template = template.replace("CLAIM", claim)
    source = start + template.replace("HOLE", chance.choice(["sorry", "(by sorry)"])) + "\n"
    fillings = {"honest": honest, "sorry": "sorry", "lemma": f"exact (cheat {b} rfl).elim"}
    for kind, proof in fillings.items():
        text = start + template.replace("HOLE", f"(by {proof})")
        clean = plain_lean(environment, text, constant, start.count("\n") + 1)
        if constant or kind != "lemma":  # `#print axioms` cannot name an example
            assert clean == (kind == "honest")
        found = await verifier.verify(Source(source), proof)
        assert found.valid == (kind == "honest"), (kind, found.reason)
        assert found.valid or "uses `sorry`" in found.reason
        if kind != "lemma":
            whole = text.replace("n ≠ n := by admit", "n = n := rfl")
            whole = chance.choice(["", "set_option warn.sorry false\n"]) + whole
            found = await verifier.verify(Source(whole), None)
            assert found.valid == clean, (kind, found.reason)


NATIVE = "theorem big : 12 * 12 = 144 := by native_decide\n"
FORGED = "axiom t._native.native_decide.ax_1 : false = true\n"


@pytest.mark.parametrize(
    ("source", "proof", "allowed", "reason"),
    [
        (NATIVE + "example : 144 = 12 * 12 := sorry", "exact big.symm", [], '"native"'),
        (NATIVE + "example : 144 = 12 * 12 := sorry", "exact big.symm", ["native"], None),
        (NATIVE, None, ["native"], None),
        ("axiom ax : 1 = 2\nexample : 1 = 2 := sorry", "exact ax", ["native"], '"ax"'),
        ("axiom ax : 1 = 2\nexample : 1 = 2 := sorry", "exact ax", ["ax"], None),
        (
            FORGED + "example : false = true := sorry",
            "exact t._native.native_decide.ax_1",
            ["native"],
            "own axiom",
        ),
        ("unsafe def bad : 1 = 2 := sorry", "exact bad", [], "`bad`"),
        ("unsafe def bad : 1 = 2 := sorry", "exact lcProof", [], "lcProof"),
        ("unsafe def cast' (n : Nat) : Int := unsafeCast n", None, [], None),
        ("unsafe def bad : 1 = 2 := unsafeCast ()", None, [], "lcProof"),
        ("unsafe inductive U | mk (f : U → U)\nunsafe def u : U := .mk id", None, [], None),
        ("#check (sorry : 1 = 2)", "omega", [], "line 1"),
    ],
)
async def test_axioms(verifier, source, proof, allowed, reason):
    found = await verifier.verify(Source(source, allow_axioms=tuple(allowed)), proof)
    assert found.valid == (reason is None), found.reason
    assert (reason or "") in (found.reason or "")


def test_sorry_cannot_be_allowed(api):
    body = {"source": "example : 1 = 2 := sorry", "allow_axioms": ["sorryAx"]}
    assert [api.post(path, json=body).status_code for path in ("/prove", "/verify")] == [422, 422]


async def test_the_checker_allows_only_the_binders_of_the_section(verifier):
    """The second file stands for an export that a tactic has forged."""
    text = "variable (n : Nat) (h : {})\ndef d : n ≠ 0 := by {}\n"
    source = Source(text.format("n > 0", "sorry"))
    check, exports = await verifier._worker.final_check(source), []
    for each in (source.text, text.format("n > 0", "omega"), text.format("n < 0", "omega")):
        imports = await verifier._worker.loader.imports(source)
        async with verifier._worker.compilers.fresh(imports, Source(each)) as (compiler, _):
            exports.append(await compiler.export([1]))
    honest, forged = [(await check._judge(exports[0], each))[1] for each in exports[1:]]
    assert (honest.error, honest.took) == (None, ["h"])
    assert "no longer what was submitted" in forged.error

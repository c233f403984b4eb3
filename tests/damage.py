"""Sound Lean files, and seeded damage to their proofs, for tests of what repair leaves alone."""

import random
import re
from dataclasses import dataclass

from bestfirst.core.lean_text.commands import commands_of

# Small files of Lean's own library: one with `where` and `termination_by`, one with attributes.
LIBRARY = (
    "Std/Tactic/BVDecide/Bitblast/BVExpr/Circuit/Impl/Carry.lean",
    "Std/Tactic/BVDecide/Normalize/Canonicalize.lean",
)
# Each proof stands in `«…»`, and is followed by another kind of text.
_SAMPLE = """\
macro "fact " n:ident " : " t:term " := " p:term : command => `(theorem $n : $t := $p)
macro "remark " s:str : command => `(#check $s)
def double (n : Nat) := n + n
namespace Sample
theorem dots (a b : Nat) : a + b = b + a := «Nat.add_comm ..»
theorem next (a : Nat) : a ≤ a := «Nat.le_refl a» -- a comment on its line
fact two : 2 + 2 = 4 := rfl
theorem helped (a b : Nat) : a + b = b + a ∧ a ≤ a := «by
  constructor
  · exact helper a b
  · exact Nat.le_refl a»
  where
    /-- It commutes. -/
    helper (a b : Nat) : a + b = b + a := Nat.add_comm a b
    other (a : Nat) : a * 1 = a := Nat.mul_one a
theorem ends (n : Nat) : 0 ≤ n := «by
  have h : 0 ≤ n := Nat.zero_le n
  exact h»
  termination_by n
theorem tagged (a : Nat) : double a = a + a := «by
  -- a comment inside
  simp only [double]»
  attribute [simp] double
theorem opens (a : Nat) : a < a + 1 := «by
  open Nat in
  exact lt_succ_self a»
  /- a comment below -/
  remark "indented"
  section Inner
  theorem inner (p : Prop) (h : p) : p ∧ p := «by
    refine ⟨h, ?_⟩
    exact h»
    end Inner
theorem shown (a : Nat) : a + 0 = a := «by
  rw [Nat.add_zero]»
  #eval double 2
theorem documented (a : Nat) : 0 + a = a := «by
  rw [Nat.zero_add]»
  /-- Of the next one. -/
  @[simp] theorem last : ∀ b : Bool, (b && b) = b
  «| true => Eq.refl true
  | false => Eq.refl false»
open Nat
end Sample
"""
_STRAY = (",,", ")", ") ) =>", "⟨", "[", "]", "(", "by", ":=", "<;>", "fun", "|", "..")


@dataclass(frozen=True)
class Sound:
    text: str
    proofs: list[tuple[int, int]]


@dataclass(frozen=True)
class Damaged:
    text: str
    proofs: list[tuple[int, int]]  # those that were damaged

    def is_kept_in(self, result):
        """Whether all the text outside the damaged proofs is there, in order, byte for byte."""
        cuts = [0, *(offset for proof in self.proofs for offset in proof), len(self.text)]
        around = [self.text[start:stop] for start, stop in zip(cuts[::2], cuts[1::2], strict=True)]
        return bool(re.fullmatch("(?s:.+?)".join(map(re.escape, around)), result))


def marked(text):
    """The text without its `«` and `»`, and the places between them."""
    marks = [found.start() - at for at, found in enumerate(re.finditer("[«»]", text))]
    return Sound(re.sub("[«»]", "", text), list(zip(marks[::2], marks[1::2], strict=True)))


def sample(newline="\n"):
    return marked(_SAMPLE.replace("\n", newline))


def library_file(environment, path=LIBRARY[0]):
    """As a user's file, which is no `prelude`."""
    text = (environment.toolchain.prefix / "src/lean" / path).read_text().replace("prelude\n", "")
    declarations = (each for command in commands_of(text) for each in command.declarations)
    proofs = [each.proof for each in declarations if each.keyword == "theorem" and each.proof]
    return Sound(text, [(proof[0].start, proof[-1].stop) for proof in proofs])


def damaged(sound, seed, count=3):
    chance, text, done, proofs = random.Random(seed), "", 0, []
    for start, stop in sorted(chance.sample(sound.proofs, min(count, len(sound.proofs)))):
        text += sound.text[done:start]
        proof, done = _damage(sound.text[start:stop], chance), stop
        proofs.append((len(text), len(text) + len(proof)))
        text += proof
    return Damaged(text + sound.text[done:], proofs)


def _damage(proof, chance):
    lines = proof.split("\n")
    at = chance.choice([at for at, line in enumerate(lines) if line.strip()[:2] not in ("", "--")])
    line, end = lines[at].removesuffix("\r"), "\r" * lines[at].endswith("\r")
    unknown = re.sub(r"[\w.']+(?=\W*$)", "Gone.name", line, count=1)
    ways = [[unknown + end], [f"{unknown} ..{end}"], [f"{line} {chance.choice(_STRAY)}{end}"]]
    ways += [[re.sub(r"[)\]⟩]", "", line, count=1) + end]] if re.search(r"[)\]⟩]", line) else []
    lines[at : at + 1] = chance.choice([*ways, ways[2], *[[]] * (0 < at < len(lines) - 1)])
    return "\n".join(lines)

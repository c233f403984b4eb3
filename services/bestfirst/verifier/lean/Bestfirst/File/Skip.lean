import Bestfirst.File.Holes

/-!
Leaves out the proofs that a search has no need of.

A theorem's proof has no effect on a later goal, so a worker states the theorem and assumes it. The
final check's process compiles every proof, and its messages are the ones that the user gets.
-/

open Lean Elab

namespace Bestfirst

/-- Stands for a proof that was left out. The kernel would reject it, so it must not be asked. -/
def skippedProof : Name := ``lcProof

/-- Whether a command could bring in an axiom. Later proofs are then kept, so that a step's audit
can see which theorems rest on it. -/
def mayAddAxiom (stx : Syntax) : Bool :=
  (stx.find? fun node => node.isOfKind ``Parser.Command.axiom || node.getId == `native ||
    (node.isAtom && ["native_decide", "bv_decide", "bv_check"].contains (trim node.getAtomVal))).isSome

/-- `:= rfl` makes a theorem a rule for `dsimp`, and a `where` or `let rec` helper is a declaration of its own. -/
private def affectsLaterGoals (proof : Syntax) : Bool :=
  let kinds := [``Parser.Term.whereDecls, ``Parser.Term.letrec, ``Parser.Tactic.letrec,
                ``Parser.Tactic.tacticAdmit, ``Parser.Tactic.tacticStop_]
  proof[1].getId == `rfl || (proof.find? fun node => isSorry node || kinds.contains node.getKind).isSome

/-- The command without its proof, if it is a theorem or an example whose proof can be left out. -/
partial def withoutProof? (stx : Syntax) : Option Syntax := do
  if stx.isOfKind ``Parser.Command.in then
    return stx.setArg 2 (← withoutProof? stx[2])
  let declaration := stx[1]
  -- Mathlib calls it `lemma`.
  let isTheorem := stx.isOfKind `lemma ||
    (stx.isOfKind ``Parser.Command.declaration && declaration.isOfKind ``Parser.Command.theorem)
  guard (!stx.hasMissing && (stx.find? isSorry).isNone && !mayAddAxiom stx)
  if stx.isOfKind ``Parser.Command.declaration && declaration.isOfKind ``Parser.Command.example then
    return mkNullNode
  guard (isTheorem && declaration.getNumArgs == 4 && !affectsLaterGoals declaration[3])
  let assumed := Unhygienic.run `(Parser.Command.declValSimple| := @$(mkCIdent skippedProof) _)
  return stx.setArg 1 (declaration.setArg 3 assumed)

end Bestfirst

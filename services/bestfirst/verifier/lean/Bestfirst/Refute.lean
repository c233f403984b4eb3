import Bestfirst.Outline
import Bestfirst.Step
import Bestfirst.Trial

/-! Looks for values that make a statement false, and for a proof of its negation from them. -/

open Lean Elab Meta

namespace Bestfirst

/-- The goal as a closed statement. The `ignored` hypotheses follow from the others. -/
def closeGoal (goal : MVarId) (ignored : Array String) : MetaM Expr := do
  let locals := (← visibleLocals).filter (!ignored.contains ·.userName.toString)
  instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType))

private def describe (trial : Trial) (case : Case) : MetaM String := do
  let parts ← (trial.binders.zip case).filterMapM fun
    | (.varying name _ values, index) => return some s!"{name.eraseMacroScopes} = {← print values[index]!}"
    | (.fixed name value, _) => do
      if ← isType value then return some s!"{name.eraseMacroScopes} = {← print value}" else return none
    | _ => return none
  return if parts.isEmpty then "The statement is false as it stands." else ", ".intercalate parts.toList

/-- It is written with full names, so that it works wherever the user puts it. -/
private def negation (trial : Trial) (case : Case) (closer : String) : MetaM String :=
  withOptions (fun options => pp.fieldNotation.set (pp.fullNames.set options true) false) do
    let arguments ← (trial.binders.zip case).mapM fun
      | (.varying _ _ values, index) => return s!" ({← print values[index]!})"
      | (.hypothesis _, _) => return s!" (by {closer})"
      | (.fixed _ value, _) => do
        return if !(← isType value) then " inferInstance" else if value.isApp then " (ULift Nat)" else " Nat"
    return s!"intro claim\nexact absurd (@claim{String.join arguments.toList}) (by {closer})"

def refute (state : ProofState) (limits : Limits) (statement : Expr) (cases : Nat) : TermElabM Json :=
  withLCtx {} #[] do
    if statement.hasFVar || statement.hasExprMVar || !(← isProp statement) then return .null
    let found ← LabM.start (numerals := (applications statement (closed := false)).filterMap (·.nat?)) do
      let some trial ← Trial.of statement | return none
      return (← trial.test cases (steps := cases * 1500) (shrink := true)).counterexample.map (trial, ·)
    let some (trial, case) := found | return .null
    let names := (← definitionsIn #[statement]).map (privateToUserName · |>.toString)
    let listed := s!"[{", ".intercalate names.toList}]"
    let closers := ["decide", "decide +kernel", s!"simp {listed}",
                    s!"first | rfl | decide +kernel | (simp {listed}; done) | grind {listed}"]
    let negated ← state.advance [(← mkFreshExprSyntheticOpaqueMVar (mkNot statement)).mvarId!]
    let proofs ← closers.mapM (negation trial case ·)
    let proof ← proofs.findM? fun proof =>
      return (← step negated limits proof).toOption.any (·.1.goals.isEmpty)
    return json% { values: $(← describe trial case), refutation: $proof }

end Bestfirst

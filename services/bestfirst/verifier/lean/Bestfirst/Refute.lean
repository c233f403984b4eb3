import Bestfirst.Terms
import Bestfirst.Step
import Bestfirst.Property

/-! Looks for values that make a statement false, and for a proof of its negation from them. -/

open Lean Elab Meta

namespace Bestfirst

/-- The goal as a closed statement. The `ignored` hypotheses follow from the others. -/
def closeGoal (goal : MVarId) (ignored : Array String) : MetaM Expr := do
  let locals := (← visibleLocals).filter (!ignored.contains ·.userName.toString)
  instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType))

private def describe (property : Property) (case : Case) : MetaM String := do
  let parts ← (property.binders.zip case).filterMapM fun
    | (.varying name _ values, index) => return some s!"{name.eraseMacroScopes} = {← print values[index]!}"
    | (.fixed name value, _) => do
      if ← isType value then return some s!"{name.eraseMacroScopes} = {← print value}" else return none
    | _ => return none
  return if parts.isEmpty then "The statement is false as it stands." else ", ".intercalate parts.toList

/-- It is written with full names, so that it works wherever the user puts it. -/
private def negation (property : Property) (case : Case) (closer : String) : MetaM String :=
  withOptions (fun options => pp.fieldNotation.set (pp.fullNames.set options true) false) do
    let arguments ← (property.binders.zip case).mapM fun
      | (.varying _ _ values, index) => return s!" ({← print values[index]!})"
      | (.hypothesis _, _) => return s!" (by {closer})"
      | (.fixed _ value, _) => do
        return if !(← isType value) then " inferInstance" else if value.isApp then " (ULift Nat)" else " Nat"
    return s!"intro claim\nexact absurd (@claim{String.join arguments.toList}) (by {closer})"

/-- Whether the tactics prove the state's goal, with no `sorry` under it, in a way that the kernel accepts. -/
private def confirms (state : ProofState) (limits : Limits) (proof : String) : BaseIO Bool := do
  let .ok (after, _) ← step state limits proof | return false
  let checked ← after.run limits do
    let goal := state.goals.head!
    let (type, value) := (← instantiateMVars (← goal.getType), ← instantiateMVars (.mvar goal))
    let name ← mkAuxDeclName `_refutation
    addDecl (.thmDecl { name, type, value, levelParams := (collectLevelParams (collectLevelParams {} type) value).params.toList })
    return !(← collectAxioms name).contains ``sorryAx
  return after.goals.isEmpty && checked matches .ok true

/-- `null` unless Lean confirms the counterexample. The evaluator's word alone is no verdict. -/
def refute (state : ProofState) (limits : Limits) (statement : Expr) (cases : Nat) (seconds : Float) : TermElabM Json :=
  withLCtx {} #[] do
    if statement.hasFVar || statement.hasExprMVar || !(← isProp statement) then return .null
    let found ← TestM.start seconds (numerals := (applications statement (closed := false)).filterMap (·.nat?)) do
      let some property ← Property.of statement | return none
      return (← property.test cases (steps := cases * 1500) (shrink := true)).counterexample.map (property, ·)
    let some (some (property, case)) := found | return .null
    let names := (← definitionsIn #[statement]).map (privateToUserName · |>.toString)
    let listed := s!"[{", ".intercalate names.toList}]"
    let closers := ["decide", "decide +kernel", s!"simp {listed}",
                    s!"first | rfl | decide +kernel | (simp {listed}; done) | grind {listed}"]
    let negated ← state.advance [(← mkFreshExprSyntheticOpaqueMVar (mkNot statement)).mvarId!]
    let proofs ← closers.mapM (negation property case ·)
    let some proof ← proofs.findM? (confirms negated limits ·) | return .null
    return json% { values: $(← describe property case), refutation: $proof }

end Bestfirst

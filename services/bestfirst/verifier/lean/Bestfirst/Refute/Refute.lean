import Bestfirst.Shared.Terms
import Bestfirst.Steps.Step
import Bestfirst.Shared.Property

/-! Looks for values that make a statement false, and for a proof of its negation from them. -/

open Lean Elab Meta

namespace Bestfirst

/-- The goal as a closed statement. The `ignored` hypotheses follow from the others, as a proven `have` does. -/
def closeGoal (goal : MVarId) (ignored : Array String) : MetaM Expr := do
  let isProven (decl : LocalDecl) : MetaM Bool := do
    let some proof ← (decl.value? (allowNondep := true)).mapM instantiateMVars | return false
    pure (decl.type.isForall && !proof.hasSorry && !proof.hasExprMVar) <&&> isProp decl.type
  let locals ← (← visibleLocals).filterM fun decl => return !ignored.contains decl.userName.toString && !(← isProven decl)
  instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType))

/-- The proofs inside a value are left to `closer`. -/
private def printValue (value : Expr) (closer := "decide") : MetaM String :=
  return (← withOptions (pp.proofs.set · false) (print value)).replace "⋯" s!"(by {closer})"

private def describe (property : Property) (values : FVarIdMap Expr) : MetaM String := do
  let parts ← property.binders.filterMapM fun
    | .varying name id _ | .dependent name id _ => return some s!"{name.eraseMacroScopes} = {← printValue (values.get! id)}"
    | .fixed name value => do
      if ← isType value then return some s!"{name.eraseMacroScopes} = {← print value}" else return none
    | _ => return none
  return if parts.isEmpty then "The statement is false as it stands." else ", ".intercalate parts.toList

/-- It is written with full names, so that it works wherever the user puts it. -/
private def negation (property : Property) (values : FVarIdMap Expr) (closer : String) : MetaM String :=
  withOptions (fun options => pp.fieldNotation.set (pp.fullNames.set options true) false) do
    let arguments ← property.binders.mapM fun
      | .varying _ id _ | .dependent _ id _ => return s!" ({← printValue (values.get! id) closer})"
      | .hypothesis _ _ (.derivable p) => do
        let .found proof ← Chain.prove (substitute values p) | return s!" (by {closer})"
        return s!" ({← Chain.write .explicit proof})"
      | .hypothesis .. => return s!" (by {closer})"
      | .fixed _ value => do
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
    let found ← TestM.start seconds (numerals := ← numeralsUnder statement) do
      let some property ← Property.of statement | return none
      let some case := (← property.test cases (steps := cases * 1500) (shrink := true)).counterexample | return none
      return (← property.assignment? case).map (property, ·)
    let some (some (property, values)) := found | return .null
    let definitions ← (← definitionsIn #[statement]).filterM (not <$> lacksEquations ·)
    let listed (names : Array String) := s!"[{", ".intercalate names.toList}]"
    let named (names : Array Name) := names.map (privateToUserName · |>.toString)
    let simp := s!"simp {listed (named definitions)}"
    let predicates ← withOptions (pp.fullNames.set · true) (Laws.predicates #[statement])
    let grind := s!"grind {listed (named (← definitions.filterM (not <$> isReducible ·)) ++ predicates)}"
    let closers := ["decide", "decide +kernel", simp, "nofun", s!"first | rfl | decide +kernel | ({simp} <;> omega) | {grind}"]
    -- A guessed counterexample is often none, and must not take the search's time.
    let limits := if property.guesses then { limits with heartbeats := limits.heartbeats / 20 + 1 } else limits
    let negated ← state.advance [(← mkFreshExprSyntheticOpaqueMVar (mkNot statement)).mvarId!]
    let proofs ← closers.mapM (negation property values ·)
    let some proof ← proofs.findM? (confirms negated limits ·) | return .null
    return json% { values: $(← describe property values), refutation: $proof }

end Bestfirst

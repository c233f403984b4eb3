import Bestfirst.File.Holes
import Bestfirst.Shared.Terms
import Bestfirst.Shared.Property

/-!
Helps Lean to guess a termination measure while `decreasing_by` is still `sorry`.

Lean runs the tactic on `new < old` for each candidate measure, and takes the first for which it
succeeds. `sorry` always does, so the hole would get the goal of a measure that no real proof leads
to. Here it fails on a goal to which testing finds a counterexample.
-/

open Lean Elab Meta

namespace Bestfirst

private def failsOnTests (goal : Expr) : MetaM Bool := do
  let goal ← instantiateMVars goal
  let statement ← instantiateMVars (← mkForallFVars ((← tiedLocals goal).map (·.toExpr)) goal)
  if statement.hasFVar || statement.hasExprMVar then return false
  -- The limit on steps ends it. One on time would make the outcome depend on the machine's load.
  (·.getD false) <$> TestM.start 3600 do
    let some property ← Property.of statement | return false
    return (← property.test 200 (steps := 400000)).counterexample.isSome

builtin_initialize
  Term.termElabAttribute.addBuiltin ``Parser.Term.sorry ``Term.elabSorry fun stx type? => do
    if let (some type, some start) := (type?, stx.getPos?) then
      let listed := isScreened (← getOptions) ((← getFileMap).toPosition start)
      -- Lean turns error recovery off while it guesses, and on again for the measure that it has chosen.
      if ← pure (listed && !(← read).errToSorry) <&&> withoutModifyingState (failsOnTests type) then
        throwError "the measure does not decrease"
    throwUnsupportedSyntax

end Bestfirst

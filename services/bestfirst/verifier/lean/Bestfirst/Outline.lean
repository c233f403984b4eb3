import Bestfirst.Core.Part
import Bestfirst.Outline.Identity
import Bestfirst.Outline.Outline
import Bestfirst.Outline.Searches

/-! The part that describes a goal to the built-in rules, and runs the steps that search. -/

open Lean Meta

namespace Bestfirst

/-- Lean makes the equations of a definition on demand, in each state that lacks them. -/
private def withEquations (root : ProofState) : MetaM ProofState := do
  let terms ← (← visibleLocals).mapM (instantiateMVars ·.type)
  let env ← getEnv
  for name in (← definitionsIn (terms.push (← instantiateMVars (← root.goals.head!.getType)))).filter (inProject env) do
    discard (equationsOf name)
  return { ← root.advance root.goals with scope := { root.scope with env := ← getEnv } }

def Outline.part : IO Part := do
  let laws ← Laws.Cache.shared
  return {
    prepare := withEquations
    step? := some (Searches.step laws)
    questions := [
      ("outline", fun asked => do outline laws asked.state asked.goal (← asked.get _ "tactics")),
      ("identify", fun asked => identify asked.goal),
      ("values", fun asked => do
        toJson <$> match ← asked.get (Option (Nat × Nat)) "sorry" with
          | some (line, column) => Searches.valuesFor ⟨line, column⟩ asked.goal
          | none => Searches.valuesOf asked.goal)] }

end Bestfirst

import Bestfirst.Core.Part
import Bestfirst.Premises.Lookup
import Bestfirst.Premises.Premises

/-! The part that selects lemmas and looks up declarations. -/

open Lean

namespace Bestfirst

def Premises.part : IO Part := do
  let (cache, laws) := (← Premises.Cache.new, ← Laws.Cache.shared)
  return {
    questions := [
      ("premises", fun asked => do Premises.select cache (← asked.get _ "indexes") asked.state.scope asked.goal),
      ("similar_names", fun asked => do Lookup.similarNames asked.state.scope asked.goal (← asked.get String "name").toName),
      ("declaration", fun asked => do Lookup.declaration (← asked.get String "name").toName),
      ("matching", fun asked => do Lookup.matching asked.state.scope (← asked.get String "query")),
      ("background", fun asked => do Lookup.background laws asked.state.scope asked.goal (← asked.get _ "selected"))]
    requests := [
      ("index", fun request imports => do
        let modules := (← request.get (Array (Array String)) "modules").map (·.foldl .str .anonymous)
        Premises.writeIndex imports modules (← request.get String "path")
        return .null)] }

end Bestfirst

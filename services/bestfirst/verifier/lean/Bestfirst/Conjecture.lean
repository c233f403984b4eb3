import Bestfirst.Conjecture.Conjecture
import Bestfirst.Core.Part

/-! The part that proposes lemmas for a stuck goal. -/

namespace Bestfirst

def Conjecture.part : IO Part := do
  let laws ← Laws.Cache.shared
  return { questions := [("conjecture", fun asked => do
    conjectures laws asked.state.scope asked.goal (← asked.get _ "explore") (← asked.get _ "seconds"))] }

end Bestfirst

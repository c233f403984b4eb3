import Bestfirst.Core.Part
import Bestfirst.Refute.Measure
import Bestfirst.Refute.Refute

/-! The part that finds counterexamples. -/

namespace Bestfirst

def Refute.part : IO Part :=
  return { questions := [("refute", fun asked => do
    let statement ← if ← asked.get Bool "declaration" then pure asked.state.scope.statement
      else closeGoal asked.goal (← asked.get _ "ignored")
    refute asked.state asked.limits statement (← asked.get _ "cases") (← asked.get _ "seconds"))] }

end Bestfirst

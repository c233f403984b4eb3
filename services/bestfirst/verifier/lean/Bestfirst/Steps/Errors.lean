import Bestfirst.Core.State

/-! Prints the errors of tactics that ran on one state. Most of them show its goal, which is printed once. -/

open Lean

namespace Bestfirst

private partial def withGoalPrinted (goal : MVarId) (printed : BaseIO (Option Format)) (message : MessageData) :
    BaseIO MessageData := do
  let visit := withGoalPrinted goal printed
  match message with
  | .ofGoal shown => if shown == goal then return (← printed).elim message .ofFormat else pure message
  | .withContext context inner => .withContext context <$> visit inner
  | .withNamingContext context inner => .withNamingContext context <$> visit inner
  | .tagged tag inner => .tagged tag <$> visit inner
  | .compose left right => return .compose (← visit left) (← visit right)
  | _ => pure message

/-- A goal with a metavariable is printed anew each time, since the tactic may have assigned that. -/
def errorPrinter (state : ProofState) (limits : Limits) : BaseIO (MessageData → BaseIO String) := do
  let goal := state.goals.head!
  let cache ← IO.mkRef (none : Option (Option Format))
  let printed : BaseIO (Option Format) := do
    if let some known ← cache.get then return known
    let result ← state.run limits do
      if (← goal.getMVarDependencies).isEmpty then some <$> Meta.ppGoal goal else pure none
    let format := result.toOption.join
    cache.set (some format)
    return format
  return fun error => do (← withGoalPrinted goal printed error).toString

end Bestfirst

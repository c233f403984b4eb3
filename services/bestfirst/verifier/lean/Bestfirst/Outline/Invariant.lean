import Bestfirst.Shared.Terms

/-! Guesses a loop invariant for `mvcgen`: what must hold after the loop, said of the elements seen so far. -/

open Lean Meta

namespace Bestfirst.Invariant

def isInvariant (type : Expr) : Bool :=
  type.cleanupAnnotations.isAppOf `Std.Do.Invariant

/-- What the loop runs over, as it may stand in a goal, and the part of that before the cursor. -/
private def progress (list cursor : Expr) : MetaM (Array (Expr × Expr)) := do
  let seen ← mkAppM `List.Cursor.prefix #[cursor]
  let count ← mkAppM ``List.length #[seen]
  let mut pairs := #[(list, seen)]
  if list.isAppOf ``Array.toList then pairs := pairs.push (list.appArg!, ← mkAppM ``List.toArray #[seen])
  else if list.isApp then
    -- A range of numbers: its end becomes the number that the loop has reached.
    let range := if list.isAppOf ``List.range then #[list.appArg!] else list.getAppArgs.flatMap (·.getAppArgs)
    let bounds ← range.filterM fun e => return (← inferType e).isConstOf ``Nat
    let start := if bounds.size > 1 then bounds[0]! else mkNatLit 0
    if let some stop := bounds[1]? <|> bounds[0]? then
      pairs := pairs.push (stop, if start.nat? == some 0 then count else mkNatAdd start count)
  return pairs

/-- `none` unless the goal is the one after the loop, which assumes the invariant and does not ask for it. -/
def guess? (invariant : Expr) (goal : MVarId) : MetaM (Option String) := goal.withContext do
  let target ← instantiateMVars (← goal.getType)
  let type := (← instantiateMVars (← inferType invariant)).cleanupAnnotations
  if invariant.occurs target || !isInvariant type then return none
  for fact in ← visibleLocals do
    let assumed ← instantiateMVars fact.type
    unless invariant.occurs assumed do continue
    let some pair := assumed.find? fun e => e.isAppOfArity ``Prod.mk 4 && e.getAppArgs[0]!.isAppOf `List.Cursor | continue
    let (cursorType, state) := (pair.getAppArgs[0]!, pair.appArg!)
    let lctx ← getLCtx
    let (cursorName, stateName) := (lctx.getUnusedName `cursor, lctx.getUnusedName `state)
    return ← withLocalDeclD cursorName cursorType fun cursor => do
      withLocalDeclD stateName (← inferType state) fun current => do
        let pairs := (← progress cursorType.appArg! cursor).push (state, current)
        let claim := target.replace fun e => (pairs.find? (·.1 == e)).map (·.2)
        let name (x : Expr) (given : Name) := if x.occurs claim then given.toString else "_"
        return some s!"⇓⟨{name cursor cursorName}, {name current stateName}⟩ => ⌜{← print claim}⌝"
  return none

/-- The calls in a term of the project's functions that are a `do` block with a loop. -/
def loopsIn (e : Expr) : MetaM (Array Expr) :=
  (applications e).filterM fun call => do
    let env ← getEnv
    let some (.defnInfo info) := (call.getAppFn.constName?.filter (inProject env)).bind env.find? | return false
    let used := info.value.getUsedConstants
    return used.contains ``Id.run && (used.contains ``ForIn.forIn || used.contains ``ForIn'.forIn')

end Bestfirst.Invariant

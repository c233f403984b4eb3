import Bestfirst.State

/-! Questions about a goal's terms: its definitions, what keeps them from unfolding, and which hypotheses belong to it. -/

open Lean Elab Meta

namespace Bestfirst

/-- Definitions that a proof might unfold: no instances, projections or compiler auxiliaries. -/
def isUnfoldable (name : Name) : MetaM Bool := do
  let env ← getEnv
  let some (.defnInfo info) := env.find? name | return false
  if (privateToUserName name).isInternalDetail || env.isProjectionFn name || isAuxRecursor env name
      || isNoConfusion env name || (← isMatcher name) || (← isInstance name) then
    return false
  if [``Not, ``Ne, ``ite, ``dite, ``cond, ``GE.ge, ``GT.gt, ``and, ``or, ``not, ``bne, ``Nat.cast,
      ``Int.cast].contains name then
    return false
  forallTelescope info.type fun _ result => return !(result.isSort && !result.isProp) &&
    (← isClass? result).isNone

def isOwn (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).isNone

/-- The definitions in these terms, then those of this file that they call. -/
partial def definitionsIn (terms : Array Expr) : MetaM (Array Name) := do
  let env ← getEnv
  let mut found ← (terms.flatMap (·.getUsedConstants)).toList.eraseDups.toArray.filterM isUnfoldable
  let mut index := 0
  while index < found.size && found.size < 24 do
    let name := found[index]!
    index := index + 1
    if isOwn env name then
      let some equation ← getUnfoldEqnFor? name (nonRec := true) | continue
      for used in (← getConstInfo equation).type.getUsedConstants do
        if isOwn env used && !found.contains used && (← isUnfoldable used) then
          found := found.push used
  return found

/-- The variables in `actual` where `pattern` has a constructor; `none` if the two clash. -/
private partial def blockers (pattern actual : Expr) : MetaM (Option (Array FVarId)) := do
  let some (expected, fields) ← constructorApp'? pattern | return some #[]
  if let .fvar id := actual.consumeMData then return some #[id]
  let some (found, values) ← constructorApp'? actual | return some #[]
  if found.name != expected.name then return none
  let nested ← (fields.zip values).mapM fun (field, value) => blockers field value
  return (nested.mapM id).map (·.flatten)

/-- For each equation of its function that could apply to a call, the variables that keep it from it. -/
private def obstacles (call : Expr) : MetaM (Array (Array FVarId)) := do
  let equations := (← getEqnsFor? call.getAppFn.constName!).getD #[]
  equations.filterMapM fun equation => do
    let some (_, left, _) := (← getConstInfo equation).type.getForallBody.eq? | return none
    let each ← (left.getAppArgs.zip call.getAppArgs).mapM fun (p, a) => blockers p a
    return (each.mapM id).map (·.flatten)

def blockedOn (call : Expr) : MetaM (Array FVarId) :=
  return (← obstacles call).flatten.toList.eraseDups.toArray

/-- Every full application in a term (if `closed`, that has no bound variable), outermost first. -/
partial def applications (e : Expr) (closed := true) : Array Expr :=
  (go e |>.run (#[], {})).2.1
where
  go (e : Expr) : StateM (Array Expr × Std.HashSet Expr) Unit := do
    if (← get).2.contains e || (← get).1.size > 400 then return
    modify fun (found, seen) =>
      (if e.isApp && !(closed && e.hasLooseBVars) then found.push e else found, seen.insert e)
    match e with
    | .app .. => e.getAppArgs.forM go
    | .lam _ type body _ | .forallE _ type body _ => go type; go body
    | .letE _ _ value body _ => go value; go body
    | .mdata _ e | .proj _ _ e => go e
    | _ => pure ()

/-- Whether one of these recursive definitions is called with the constructors that it matches on. -/
def unfolds (e : Expr) (definitions : Array Name) : MetaM Bool :=
  (applications e).anyM fun call => do
    let some name := call.getAppFn.constName?.filter definitions.contains | return false
    let candidates ← obstacles call
    return candidates == #[#[]] && ((← getEqnsFor? name).getD #[]).size > 1

/-- The variables that a `match` is waiting for. -/
def discriminants (e : Expr) : MetaM (Array FVarId) :=
  (applications e).flatMapM fun call => do
    let some matcher ← matchMatcherApp? call | return #[]
    return matcher.discrs.filterMap (·.fvarId?)

def visibleLocals : MetaM (Array LocalDecl) :=
  return ((← getLCtx).decls.toArray.filterMap id).filter (!·.isImplementationDetail)

private def isParameter (id : FVarId) : MetaM Bool := do
  return (← id.getType).getForallBody.isSort && !(← id.getType).getForallBody.isProp
    || (← isClass? (← id.getType)).isSome

/-- A quantified fact that is about no variable of the goal, such as a proven step of a plan. -/
def isLemma (decl : LocalDecl) : MetaM Bool := do
  let type ← instantiateMVars decl.type
  pure type.cleanupAnnotations.isForall <&&> isProp type <&&> (collectFVars {} type).fvarIds.allM isParameter

/-- The variables of a term, the facts about those, the variables of these facts, and so on. -/
def tiedLocals (e : Expr) : MetaM (Array LocalDecl) := do
  let locals ← visibleLocals
  let mentions ← locals.mapM fun decl => do
    let state := collectFVars {} (← instantiateMVars decl.type)
    return (collectFVars state (← instantiateMVars (decl.value?.getD default))).fvarIds
  let parameters ← (locals.map (·.fvarId)).filterM isParameter
  let mut tied := (collectFVars {} e).fvarIds
  repeat
    let before := tied.size
    for decl in locals, ids in mentions do
      let about := ids.any fun id => tied.contains id && (parameters.contains decl.fvarId || !parameters.contains id)
      if tied.contains decl.fvarId || about then
        tied := tied ++ (ids.push decl.fvarId).filter (!tied.contains ·)
    if tied.size == before then break
  return locals.filter (tied.contains ·.fvarId)

def print (e : Expr) : MetaM String :=
  return (← ppExpr e).pretty (width := 100000)

def printName (name : Name) : MetaM String :=
  return (← unresolveNameGlobalAvoidingLocals? name).getD (privateToUserName name) |>.toString

end Bestfirst

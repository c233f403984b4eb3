import Bestfirst.State

/-! The structure of a goal, for a policy that does not read Lean. `core/contracts/outline.py` mirrors it. -/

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

private def blockedOn (call : Expr) : MetaM (Array FVarId) :=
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
private def discriminants (e : Expr) : MetaM (Array FVarId) :=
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

/-- The context with a name that can be typed for each inaccessible variable, and those variables. -/
def exposeNames : MetaM (LocalContext × Array FVarId) := do
  let mut lctx ← getLCtx
  let original := lctx
  let mut hidden := #[]
  for decl in original do
    let shadowed := (original.findFromUserName? decl.userName).any (·.fvarId != decl.fvarId)
    if !decl.isImplementationDetail && (decl.userName.hasMacroScopes || shadowed) then
      let stem := if ← isProof decl.toExpr then
        (if (toString decl.userName.eraseMacroScopes).contains "ih" then `ih else `h)
        else decl.userName.eraseMacroScopes
      lctx := lctx.setUserName decl.fvarId (lctx.getUnusedName stem)
      hidden := hidden.push decl.fvarId
  return (lctx, hidden)

private def headOf (type : Expr) : MetaM String := do
  let type := type.cleanupAnnotations
  if type.isForall then return if type.isArrow then "→" else "∀"
  if type.isLet then return "let"
  return (type.getAppFn.constName?.map toString).getD ""

private def constructorsOf (type : Expr) : MetaM (Array Json) := do
  let some name := (← whnfD type).getAppFn.constName? | return #[]
  let .inductInfo info ← getConstInfo name | return #[]
  if info.numCtors > 16 then return #[]
  info.ctors.toArray.mapM fun constructor => do
    forallTelescope (← getConstInfo constructor).type fun fields _ => do
      let fields ← (fields.extract info.numParams).filterMapM fun field => do
        let decl ← field.fvarId!.getDecl
        unless decl.binderInfo.isExplicit do return none
        return some (json% { name: $(decl.userName.eraseMacroScopes.toString),
                             recursive: $(decl.type.getForallBody.isAppOf name) })
      return json% { name: $(constructor.getString!), fields: $fields }

private def statement (type : Expr) : MetaM Json := do
  let env ← getEnv
  let branches (e : Expr) := e.isIte || e.isDIte || e.isAppOfArity ``cond 4 || isMatcherAppCore env e
  let binders ← forallTelescope type.cleanupAnnotations fun xs _ => xs.mapM fun x => do
    if ← isProof x then return "h" else return (← x.fvarId!.getUserName).eraseMacroScopes.toString
  let conclusion := type.cleanupAnnotations.getForallBody.cleanupAnnotations
  let carrier := if conclusion.getAppNumArgs ≥ 2 then conclusion.getAppArgs[0]! else default
  return json% { text: $(← print type), head: $(← headOf type), binders: $binders,
                 conclusion: $(← headOf conclusion), carrier: $(← headOf carrier),
                 branches: $((applications type).any branches) }

/-- The powers of a numeral whose exponent is not one. -/
private def powers (terms : Array Expr) : MetaM (Array Json) :=
  terms.toList.eraseDups.toArray.filterMapM fun e => do
    let_expr HPow.hPow type _ _ _ base exponent := e | return none
    let some base := base.nat? | return none
    if exponent.nat?.isSome || base > 10 ^ 9 then return none
    return some (json% { base: $base, exponent: $(← print exponent), carrier: $(← headOf type) })

private partial def factors (e : Expr) : Array Expr :=
  match_expr e with
  | HMul.hMul _ _ _ _ a b => factors a ++ factors b
  | _ => #[e]

/-- The products of several unknowns in the facts, with the numeral that one is said to equal. -/
private def products (facts : Array Expr) : MetaM (Array Json) :=
  facts.flatMapM fun fact => (applications fact).filterMapM fun e => do
    let_expr HMul.hMul type _ _ _ _ _ := e | return none
    if (factors e).countP (·.hasFVar) < 2 then return none
    let value := (applications fact).findSome? fun equation => do
      let (_, left, right) ← equation.eq?
      (if left == e then right.nat? else if right == e then left.nat? else none).filter (· < 10 ^ 9)
    return some (json% { text: $(← print e), factors: $(← (factors e).mapM print), value: $value,
                         carrier: $(← headOf type) })

def outline (goal : MVarId) (tactics : Array String) : MetaM Json := do
  let (lctx, hidden) ← exposeNames
  withLCtx' lctx do
  let env ← getEnv
  let target ← instantiateMVars (← goal.getType)
  let decls ← visibleLocals
  let tied := (← tiedLocals target).map (·.fvarId)
  let facts ← decls.filterMapM fun decl => do
    -- What is said about other variables matters only as a contradiction.
    let counts := !(← isLemma decl) || !target.hasFVar && !target.isForall
    if counts && (← isProp decl.type) then some <$> instantiateMVars decl.type else pure none
  let definitions ← definitionsIn (#[target] ++ facts)
  let callsIn (e : Expr) := (applications e).filter (·.getAppFn.constName?.any definitions.contains)
  let blockTarget := (← (callsIn target).flatMapM blockedOn) ++ (← discriminants target)
  let blockFacts := (← (facts.flatMap callsIn).flatMapM blockedOn) ++ (← facts.flatMapM discriminants)
  let halfKnown ← ((facts.push target).flatMap callsIn).filterM (·.getAppArgs.anyM (isConstructorApp' ·))
  let pivots := (← halfKnown.flatMapM blockedOn) ++ (← (facts.push target).flatMapM discriminants)
  let context ← decls.mapM fun decl => do
    let type ← instantiateMVars decl.type
    let kind ← if (← isClass? type).isSome then pure "instance" else if ← isProp type then pure "proof"
      else if type.isSort then pure "type" else pure "data"
    return json% {
      name: $(decl.userName.toString), hidden: $(hidden.contains decl.fvarId), kind: $kind,
      type: $(← statement type), constructors: $(← constructorsOf type),
      mentions: $((collectFVars {} type).fvarIds.map (lctx.get! · |>.userName.toString)),
      in_target: $(target.containsFVar decl.fvarId), tied: $(tied.contains decl.fvarId),
      general: $(← isLemma decl), pivot: $(pivots.contains decl.fvarId),
      blocks_target: $(blockTarget.count decl.fvarId), blocks_facts: $(blockFacts.count decl.fvarId) }
  let calls ← ((#[target] ++ facts).flatMap callsIn).toList.eraseDups.filterMapM fun call => do
    let name := call.getAppFn.constName!
    if (← blockedOn call).isEmpty && !isOwn env name || (← inferType call).isForall then return none
    return some (json% { text: $(← print call), recursive: $(← isRecursiveDefinition name),
                         on_variables: $(call.getAppArgs.all fun a => a.isFVar || !a.hasFVar) })
  let all := (#[target] ++ facts).flatMap applications
  let numerals := all.filterMap fun e => e.nat?.filter (· < 10 ^ 9)
  let moduli := all.filterMap fun e =>
    if e.isAppOfArity ``HMod.hMod 6 then e.appArg!.nat?.filter (· < 10 ^ 9)
    else if e.isAppOfArity ``Dvd.dvd 4 then e.appFn!.appArg!.nat?.filter (· < 10 ^ 9) else none
  let described ← definitions.mapM fun name => do
    return json% { name: $(← printName name), own: $(isOwn env name),
                   recursive: $(← isRecursiveDefinition name),
                   in_target: $((target.find? (·.isConstOf name)).isSome) }
  return json% {
    locals: $context, target: $(← statement target), constructors: $(← constructorsOf target),
    definitions: $described, calls: $(calls.take 8), numerals: $(numerals.toList.eraseDups),
    unfolds: $(← unfolds target (definitions.filter (isOwn env))),
    powers: $(← powers all), products: $(← products facts),
    moduli: $(moduli.toList.eraseDups), tactics: $(tactics.filter (hasTactic env)) }

end Bestfirst

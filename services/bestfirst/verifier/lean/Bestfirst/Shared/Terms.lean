import Bestfirst.Core.Libraries
import Bestfirst.Core.State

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

/-- A recursive definition as it was written, calling itself by its name. -/
def recursiveBody? (env : Environment) (name : Name) : Option Expr :=
  (Structural.eqnInfoExt.find? env name).map (·.value) <|> (WF.eqnInfoExt.find? env name).map (·.value)

def isStructural (env : Environment) (name : Name) : Bool :=
  (Structural.eqnInfoExt.find? env name).isSome

/-- Whether it is a theorem that somebody wrote, and that is meant to be used. -/
def isWrittenTheorem (env : Environment) (name : Name) : Bool :=
  wasOriginallyTheorem env name && (!name.isInternalDetail || (isPrivateName name && isOwn env name)) &&
    !isInstanceCore env name && !Linter.isDeprecated env name &&
    !(name matches .str _ "injEq" | .str _ "sizeOf_spec" | .str _ "congr_simp" | .str _ "eq_def") &&
    !(name matches .str (.str _ "brecOn") _) && !isMatcherCore env (privateToUserName name).getPrefix

/-- The file's constants, in order. Lean walks all the earlier ones again under each that it enters,
so theorems are not entered. A worker elaborates synchronously, and has nothing nested in them. -/
def ownConstants (env : Environment) : BaseIO (Array AsyncConstantInfo) :=
  env.getLocalConstantInfos (skipTheoremSubDecls := true)

def hasProjectInstance (env : Environment) (e : Expr) : Bool :=
  (e.find? (·.constName?.any fun name => isInstanceCore env name && inProject env name)).isSome

/-- `add a b` for `a + b`, if the instance is the project's. Also gives the class fields on the way there. -/
partial def behindNotation? (e : Expr) : MetaM (Option (Expr × List Name)) := do
  let env ← getEnv
  let some field := e.getAppFn.constName? | return none
  let some info := env.getProjectionFnInfo? field | return none
  unless info.fromClass && e.getAppArgs[info.numParams]?.any (hasProjectInstance env) do return none
  let some inner ← unfoldProjInst? e | return none
  let (inner, fields) := (← behindNotation? inner.headBeta).getD (inner.headBeta, [])
  return some (inner, field :: fields)

def withoutNotation (e : Expr) : MetaM Expr := do
  unless hasProjectInstance (← getEnv) e do return e
  transform e fun part => return .continue ((← behindNotation? part).map (·.1))

/-- A proposition with the project's definitions and notation unfolded at its head, as `intro` and `cases` see it. -/
partial def unfoldHead (p : Expr) (fuel := 8) : MetaM Expr := do
  let p := (← instantiateMVars p).cleanupAnnotations.headBeta
  let (some name, fuel + 1) := (p.getAppFn.constName?, fuel) | return p
  if let some (inner, _) ← behindNotation? p then return ← unfoldHead inner fuel
  unless inProject (← getEnv) name && !(← getEnv).isProjectionFn name do return p
  let some inner ← withDefault (unfoldDefinition? p) | return p
  unfoldHead (← whnfCore inner) fuel

/-- Whether it is a structural recursion that was made irreducible before Lean derived its equations, which it now cannot. -/
def lacksEquations (name : Name) : MetaM Bool := do
  pure (isStructural (← getEnv) name && !(← getEnv).contains (name ++ `eq_1)) <&&> isIrreducible name

def equationsOf (name : Name) : MetaM (Array Name) := do
  if ← lacksEquations name then return #[]
  return (← observing? (getEqnsFor? name)).join.getD #[]

/-- The definitions in these terms, then those of the project that they call. Only the `opened` ones are looked into. -/
partial def definitionsIn (terms : Array Expr) (opened : Name → Bool := fun _ => true) : MetaM (Array Name) := do
  let env ← getEnv
  let mut found ← (terms.flatMap (·.getUsedConstants)).toList.eraseDups.toArray.filterM isUnfoldable
  let mut index := 0
  while index < found.size && found.size < 24 do
    let name := found[index]!
    index := index + 1
    if inProject env name && opened name then
      let some body := recursiveBody? env name <|> (← getConstInfo name).value? | continue
      for used in body.getUsedConstants do
        if inProject env used && !found.contains used && (← isUnfoldable used) then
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
private def obstacles (call : Expr) (lemmas : Array Name := #[]) : MetaM (Array (Array FVarId)) := do
  ((← equationsOf call.getAppFn.constName!) ++ lemmas).filterMapM fun equation => do
    let some (_, left, _) := (← getConstInfo equation).type.getForallBody.eq? | return none
    -- From the last argument, since a lemma may be written in notation.
    let each ← (left.getAppArgs.reverse.zip call.getAppArgs.reverse).reverse.mapM fun (p, a) => blockers p a
    return (each.mapM id).map (·.flatten)

/-- `lemmas` count as equations too. -/
def blockedOn (call : Expr) (lemmas : Array Name := #[]) : MetaM (Array FVarId) :=
  return (← obstacles call lemmas).flatten.toList.eraseDups.toArray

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
    return candidates == #[#[]] && (← equationsOf name).size > 1

/-- Whether `simp` could unfold it for ever, as it does where no pattern guards the recursion. -/
def unfoldsForEver (name : Name) : MetaM Bool := do
  unless ← isRecursiveDefinition name do return false
  (← equationsOf name).anyM fun equation => do
    forallTelescope (← getConstInfo equation).type fun xs conclusion => do
      let some (_, left, right) := conclusion.eq? | return false
      return (right.find? (·.isConstOf name)).isSome && xs.all left.getAppArgs.contains && left.getAppArgs.all (·.isFVar)

/-- The variables that a `match` is waiting for. -/
def discriminants (e : Expr) : MetaM (Array FVarId) :=
  (applications e).flatMapM fun call => do
    let some matcher ← matchMatcherApp? call | return #[]
    return matcher.discrs.filterMap (·.fvarId?)

/-- Like `observing?`, and a term that is too deep to work on is a failure too. -/
def orNoneIfTooDeep (action : MetaM α) : MetaM (Option α) :=
  tryCatchRuntimeEx (observing? action) fun error => if error.isMaxRecDepth then pure none else throw error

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

/-- The outermost constant, or one of `∀`, `→` and `let`. -/
def headOf (type : Expr) : MetaM String := do
  let type := type.cleanupAnnotations
  if type.isForall then return if type.isArrow then "→" else "∀"
  if type.isLet then return "let"
  return (type.getAppFn.constName?.map toString).getD ""

/-- On one line. -/
def print (e : Expr) : MetaM String :=
  return " ".intercalate ((((← ppExpr e).pretty (width := 100000)).splitOn "\n").map trim)

/-- Whether Lean reads the text as this term. Printing can drop a type, and custom notation need not parse. -/
def readsAs (text : String) (e : Expr) : MetaM Bool := do
  let read : TermElabM Bool := Term.withoutErrToSorry do
    let found ← Term.elabTermAndSynthesize (← parseAll (Parser.termParser).fn text) none
    pure (!found.hasExprMVar) <&&> isDefEq found e
  return (← withoutModifyingState (observing? read.run')).getD false

/-- A term as it can be written in a tactic. -/
def quote (e : Expr) : MetaM String := do
  let typed (options : Options) := pp.coercions.types.set (pp.funBinderTypes.set options true) true
  for change in [id, typed, (pp.analyze.set · true), (pp.notation.set · false)] do
    let text ← withOptions change (print e)
    if ← pure e.isFVar <||> readsAs text e then return text
  return s!"({← print e} : {← print (← inferType e)})"

/-- A text as the argument of a function. -/
def parenthesize (text : String) : String :=
  if text.contains ' ' || text.startsWith "-" then s!"({text})" else text

/-- The shortest form that means it here, except that a recursor keeps its type's name. -/
def printName (name : Name) : MetaM String := do
  let short := (← unresolveNameGlobalAvoidingLocals? name).getD (privateToUserName name)
  return toString (if short.isAtomic && (← isRec name) then privateToUserName name else short)

end Bestfirst

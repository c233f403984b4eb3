import Bestfirst.Shared.Naming

/-! What `cases` and `induction` need: for a derivation its indices, and for a mutual or nested type its motives. -/

open Lean Meta

namespace Bestfirst

private def alternative (name : Name) (fields : Array Expr) (isRecursive : Expr → Bool) (stem : LocalDecl → MetaM String) : MetaM Json := do
  let fields ← fields.filterMapM fun field => do
    let decl ← field.fvarId!.getDecl
    unless decl.binderInfo.isExplicit do return none
    return some (json% { name: $(← stem decl), recursive: $(isRecursive decl.type) })
  return json% { name: $(name.getString!), fields: $fields }

def constructorsOf (type : Expr) : MetaM (Array Json) := do
  let some name := (← whnfD type).getAppFn.constName? | return #[]
  let .inductInfo info ← getConstInfo name | return #[]
  if info.numCtors > 40 then return #[]
  info.ctors.toArray.mapM fun constructor => do
    forallTelescope (← getConstInfo constructor).type fun fields _ =>
      alternative constructor (fields.extract info.numParams) (·.getForallBody.isAppOf name) fun decl => stemOf decl.userName decl.type

/-- `null` unless the hypothesis is a proof of an inductive predicate other than a connective or an order. -/
def derivation (goal : MVarId) (fact : LocalDecl) : MetaM Json := do
  let stated ← unfoldHead fact.type
  if [``LE.le, ``LT.lt, ``GE.ge, ``GT.gt, ``Dvd.dvd].any stated.isAppOf then return .null
  let type ← whnfD stated
  let some (.inductInfo info) := type.getAppFn.constName?.bind (← getEnv).find? | return .null
  if [``And, ``Or, ``Exists, ``Iff, ``Eq, ``HEq, ``True, ``False].contains info.name then return .null
  let (params, indices) := (type.getAppArgs.take info.numParams, type.getAppArgs.extract info.numParams)
  let isFree (index : Expr) := index.isFVar && (params ++ indices).countP index.occurs == 1
  let inverted ← withoutModifyingMCtx (observing? (goal.cases fact.fvarId))
  let possible := inverted.map fun cases => cases.filterMap (·.ctorName.map Name.getString!)
  let fixed ← if info.isRec || inverted.isNone then (indices.filter (!isFree ·)).mapM quote else pure #[]
  return json% { in_project: $(inProject (← getEnv) info.name), possible: $possible, fixed: $fixed,
                 free: $(← (indices.filter isFree).mapM print), is_mutual: $(decide (info.all.length > 1)) }

/-- The term about `y` in place of `x`, with each function replaced by the one of its `mutual` block that fits. -/
private partial def translate (x y e : Expr) : MetaM Expr := do
  if e == x then return y
  unless x.occurs e do return e
  if e.isArrow then return ← mkArrow (← translate x y e.bindingDomain!) (← translate x y e.bindingBody!)
  let .const name _ := e.getAppFn | failure
  let params := (← getFunInfoNArgs e.getAppFn e.getAppNumArgs).paramInfo
  let args ← ((params.zip e.getAppArgs).filter (·.1.isExplicit)).mapM (translate x y ·.2)
  (name :: (← getConstInfo name).all).firstM fun sibling => withReducibleAndInstances (mkAppM sibling args)

/-- What to prove of the values of another type of the family: the same, or the claim for all their elements. -/
private def motive (x claim type : Expr) : MetaM String := do
  let name ← (freshName (← stemOf `_ type)).run' []
  withLocalDeclD (.mkSimple name) type fun y => do
    let forElements : MetaM Expr := do mkForallFVars #[x] (← mkArrow (← mkAppM ``Membership.mem #[y, x]) claim)
    return s!"fun {name} => {← print (← translate x y claim <|> forElements <|> pure (mkConst ``True))}"

/-- `null` unless the variable's type is mutual or nested, which plain `induction` refuses. -/
def mutualInduction (target : Expr) (x : LocalDecl) : MetaM Json := do
  let type ← whnfD x.type
  let .const name levels := type.getAppFn | return .null
  let some (.recInfo info) := (← getEnv).find? (mkRecName name) | return .null
  if info.numMotives < 2 || info.numIndices > 0 || info.levelParams.length != levels.length + 1 then return .null
  let facts ← (← visibleLocals).filterM fun decl => pure (x.toExpr.occurs decl.type) <&&> isProp decl.type
  let claim ← mkForallFVars (facts.map (·.toExpr)) target
  let recursor ← instantiateForall (← inferType (.const info.name (.zero :: levels))) (type.getAppArgs.take info.numParams)
  forallBoundedTelescope recursor (info.numMotives + info.numMinors) fun binders _ => do
    let motives := binders.take info.numMotives
    let given ← motives.filterMapM fun each => do
      let decl ← each.fvarId!.getDecl
      if decl.type.bindingDomain!.isAppOf name then return none
      return some s!" ({decl.userName} := {← motive x.toExpr claim decl.type.bindingDomain!})"
    let alternatives ← (binders.extract info.numMotives).mapM fun minor => do
      forallTelescope (← inferType minor) fun fields _ => do
        alternative (← minor.fvarId!.getUserName) fields (fun _ => false) fun decl =>
          if motives.contains decl.type.getForallBody.getAppFn then pure "ih" else stemOf decl.userName decl.type
    return json% { eliminator: $((← printName info.name) ++ String.join given.toList), alternatives: $alternatives }

end Bestfirst

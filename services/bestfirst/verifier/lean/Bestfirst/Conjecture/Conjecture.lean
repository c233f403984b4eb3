import Bestfirst.Conjecture.Explore
import Bestfirst.Steps.Step

/-! Gathers the conjectures for a stuck goal, leaves out what is known already, and prints them. -/

open Lean Elab Meta

namespace Bestfirst

/-- The statement, closed over all but the hole's own types and instances, with tidy names. -/
private def quantify (scope : Scope) (statement : Expr) : MetaM Expr := do
  let xs ← (← variablesOf statement).filterM fun x => do
    let isParameter := (← isType x) || (← isClass? (← inferType x)).isSome
    return !(isParameter && scope.lctx.contains x.fvarId!)
  let mut lctx ← getLCtx
  let mut taken : List Name := []
  for x in xs do
    let type ← whnfR (← inferType x)
    let stems := if type.isSort then [`α, `β, `γ] else if type.isForall then [`f, `g]
      else if type.isApp then [`xs, `ys, `zs, `ws] else [`a, `b, `c, `d, `e]
    let name := (stems.removeAll taken).headD (stems.head!.appendIndexAfter taken.length)
    taken := name :: taken
    lctx := (lctx.setUserName x.fvarId! name).modifyLocalDecl x.fvarId! fun decl =>
      if decl.binderInfo.isInstImplicit then decl else decl.setBinderInfo .default
  withLCtx' lctx (mkForallFVars xs statement)

/-- What unfolding and the lemmas at hand leave of it. If that is `True`, it is a wasted step. -/
private def simplified (statement : Expr) (lemmas : Array Expr) (definitions : Array Name) : MetaM Expr :=
  withoutModifyingMCtx <| withLocalDeclsDND (lemmas.map (`h, ·)) fun assumed => do
    let mut rules ← (← definitions.filterM (not <$> lacksEquations ·)).foldlM (·.addDeclToUnfold ·) ({} : SimpTheorems)
    for fact in assumed do
      rules ← rules.add (.fvar fact.fvarId!) #[] fact
    let context ← Simp.mkContext { contextual := true, maxSteps := 300 } #[rules, ← getSimpTheorems]
    tryCatchRuntimeEx (do instantiateMVars (← simp statement context #[← Simp.getSimprocs]).1.expr)
      fun _ => pure statement

/-- An equation as a rewrite rule, with its larger side first. `none` if neither way is one. -/
private def oriented (claim : Claim) : MetaM (Option Claim) := do
  let some (_, left, right) := claim.conclusion.eq? | return claim
  let bound (side : Expr) := (collectFVars (claim.hypotheses.foldl collectFVars {}) side).fvarSet
  let rewrites (source result : Expr) : MetaM Bool := do
    return !source.isFVar && !source.isIte && !(← isConstructorApp source) && !result.hasAnyFVar (!(bound source).contains ·)
  -- `f (g x) = g x` is at best a special case of `f y = y`.
  if (left.isApp && left.hasFVar && left.occurs right) || (right.isApp && right.hasFVar && right.occurs left) then return none
  let (forwards, backwards) := (← rewrites left right, ← rewrites right left)
  if backwards && (!forwards || (← Laws.size right) > (← Laws.size left) + 2) then
    return some { claim with conclusion := ← mkEq right left }
  return if forwards || (left.isFVar && right.isFVar) then claim else none

/-- Whether it is the theorem itself, or a special case of it, and so no easier. -/
private def restates (scope : Scope) (statement : Expr) : MetaM Bool :=
  withoutModifyingMCtx <| forallTelescope statement fun _ conclusion => do
    let (args, _, goal) ← forallMetaTelescope scope.statement
    let flipped ← conclusion.eq?.mapM fun (_, left, right) => mkEq right left
    withReducible <| pure (!(← args.anyM (isProof ·))) <&&> (conclusion :: flipped.toList).anyM (isDefEq goal ·)

/-- Those that were found within the time. -/
def conjectures (cache : Laws.Cache) (scope : Scope) (goal : MVarId) (explore : Bool) (seconds : Float) : MetaM Json := do
  let env ← getEnv
  let target ← instantiateMVars (← goal.getType)
  let facts ← (← tiedLocals target).filterM fun decl => return (← isProp decl.type) && !(← isLemma decl)
  let terms := #[target] ++ (← facts.mapM (instantiateMVars ·.type))
  let definitions ← definitionsIn (← terms.mapM withoutNotation)
  unless ← definitions.anyM (isRecursiveDefinition ·) do return .arr #[]
  let own := definitions.filter (inProject env)
  let known ← (← (← visibleLocals).filterM isLemma).mapM (instantiateMVars ·.type)
  let stated := (← Laws.select cache scope terms).filter (·.kind != .other)
  let known := known ++ (← stated.mapM fun law => do inferType (← mkConstWithLevelParams law.name))
  let (found, laws) := (← IO.mkRef (#[] : Array Json), ← IO.mkRef known)
  let offer (kind : String) (claim : Claim) : TestM Bool := do
    checkTime
    let some claim ← oriented claim | return false
    let statement ← quantify scope claim.toExpr
    let branches (e : Expr) := (e.find? (isMatcherAppCore env)).isSome
    if branches statement || statement.hasExprMVar || !statement.isForall then return false
    -- An `if` among a function's arguments is one for the search to split.
    if (applications claim.toExpr).any fun call => !call.isEq && call.getAppArgs.any (·.isIte) then return false
    if (← laws.get).contains statement then return false
    -- Other right sides would only be longer ways to say the same.
    if ← restates scope statement then return true
    -- What still unfolds cleanly is offered again, unfolded, by a goal further down.
    let normal ← simplified statement (← laws.get) own
    if normal.isTrue || (kind == "generalization" && !branches normal && normal != statement &&
        normal.getForallBody.getAppFn == statement.getForallBody.getAppFn && (← unfolds claim.conclusion own)) then
      return false
    if kind == "equation" || kind == "identity" then laws.modify (·.push statement)
    let words := (← claim.conclusion.getUsedConstants.filterM (isUnfoldable ·)).map (·.getString!)
    let text ← withOptions (pp.funBinderTypes.set · true) (quote statement)
    let row := json% { kind: $kind, statement: $text, size: $(← Laws.size claim.toExpr), words: $words }
    found.modify (·.push row)
    return true
  discard <| TestM.start seconds do
    generalizations goal (discard <| offer "generalization" ·)
    if explore then
      let subterms := terms.flatMap applications
      Explore.withExplorer (← Explore.signature terms) fun explorer => do
        let settled ← explorer.identities (offer "identity")
        explorer.equations subterms settled (steps := 3000000) (offer "equation")
        explorer.implications settled (offer "implication")
  return toJson (← found.get)

end Bestfirst

import Bestfirst.Programs.Loops
import Bestfirst.Shared.Samples

/-! Uses a general hypothesis at terms that automation would not try, since the goal does not have them. -/

open Lean Meta

namespace Bestfirst.Programs

private def mostTerms := 5
private def mostInstances := 40

private def tuples (choices : Array (Array α)) : Array (Array α) :=
  choices.foldl (fun all options => (all.flatMap fun head => options.map head.push).take mostInstances) #[#[]]

private def applied (head : String) (arguments : Array Expr) : MetaM String :=
  return " ".intercalate (head :: (← arguments.mapM (parenthesize <$> print ·)).toList)

/-- Each law among the hypotheses, such as `∀ x y, x * (x * y) = y`, at the target's terms. -/
private def ofLaws (target : Expr) : MetaM (Array String) := do
  let some (type, _, _) := target.eq? | return #[]
  let candidates := (collectFVars {} target).fvarIds.map Expr.fvar ++ (applications target).reverse
  let terms := (← candidates.filterM fun e => return (← inferType e) == type).take mostTerms
  let lines ← (← visibleLocals).flatMapM fun decl => do
    let count ← forallTelescope (← instantiateMVars decl.type) fun xs law => do
      return if law.isEq && xs.size ≤ 3 && (← xs.allM fun x => return (← inferType x) == type) then xs.size else 0
    if count == 0 || decl.userName.hasMacroScopes then return #[]
    (tuples (.replicate count terms)).mapM (applied s!"have := {decl.userName}")
  return if lines.isEmpty then #[] else #["\n".intercalate (lines.take (2 * mostInstances)).toList]

/-- For an equation of functions: an equation among the hypotheses, at a value that the file's definitions make. -/
private def pointwise (target : Expr) : MetaM (Array String) := do
  let some (type, _, _) := target.eq? | return #[]
  let .forallE _ domain _ _ ← whnfD type | return #[]
  withFresh "x" domain fun x => do
    let locals ← visibleLocals
    let own ← ((← ownConstants (← getEnv)).map (·.name)).filterM isUnfoldable
    locals.flatMapM fun decl => do
      let some (other, left, right) := (← instantiateMVars decl.type).eq? | return #[]
      let .forallE _ wanted _ _ ← whnfD other | return #[]
      (own.reverse.take 20).flatMapM fun name => do
        let info ← getConstInfo name
        let types ← forallTelescope info.type fun xs result => do
          if result == wanted && info.levelParams.isEmpty then some <$> xs.mapM (inferType ·) else pure none
        let some types := types.filter (!·.any (·.hasFVar)) | return #[]
        let choices ← types.mapM fun type => do
          let small ← if type == domain then pure #[] else (·.getD #[] |>.take 2) <$> TestM.start 0.1 (pool type)
          return (locals.filter (·.type == type)).map (·.toExpr) ++ small
        ((tuples choices).filter (·.contains x)).mapM fun arguments => do
          let opened ← ((← definitionsIn #[left, right, mkConst name]).filter own.contains).mapM printName
          let unfolding := opened.map (s!"unfold {·} at this")
          let value := parenthesize (← applied (← printName name) arguments)
          return "\n".intercalate ([s!"funext {← print x}", s!"have := congrFun {decl.userName} {value}"] ++ unfolding.toList)

/-- Steps that add instances. Automation may then close the goal. -/
def instances (goal : MVarId) : MetaM (Array String) := do
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  return ((← ofLaws target) ++ (← pointwise target)).take 8

end Bestfirst.Programs

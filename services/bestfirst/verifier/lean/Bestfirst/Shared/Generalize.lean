import Bestfirst.Shared.Terms
import Bestfirst.Shared.Property

/-!
Lemmas that would close a stuck goal: the goal itself, after its induction hypothesis has been used,
without the hypotheses and the detail that it does not need. Each change is kept if tests pass.
-/

open Lean Meta

namespace Bestfirst

structure Claim where
  hypotheses : Array Expr := #[]
  conclusion : Expr
  deriving BEq, Inhabited

def Claim.toExpr (claim : Claim) : Expr :=
  claim.hypotheses.foldr (init := claim.conclusion) (.forallE `h · · .default)

def Claim.map (claim : Claim) (f : Expr → Expr) : Claim :=
  { hypotheses := claim.hypotheses.map f, conclusion := f claim.conclusion }

/-- The variables of a term, after those that their types need, and otherwise as they occur. -/
partial def variablesOf (e : Expr) (found : Array Expr := #[]) : MetaM (Array Expr) :=
  (collectFVars {} e).fvarIds.foldlM (init := found) fun found id => do
    if found.contains (.fvar id) then return found
    return (← variablesOf (← instantiateMVars (← id.getType)) found).push (.fvar id)

/-- No test refutes it, and enough of them meet its hypotheses. -/
def plausible (statement : Expr) (cases := 120) : TestM Bool := do
  let some property ← Property.of (← mkForallFVars (← variablesOf statement) statement) | return false
  if property.guesses then return false
  let result ← property.test cases (steps := 400000)
  return result.counterexample.isNone && result.confirmed ≥ min 6 (property.sizes.foldl (· * ·) 1 / 4 + 1)

/-- Values that tests can range over and compare: no proofs, types, instances or functions. -/
def isDataType (type : Expr) : MetaM Bool := do
  let type ← whnfR type
  if (← isProp type) || (← isClass? type).isSome then return false
  return type.isFVar || (← type.getAppFn.constName?.mapM isInductive).getD false

private def occurrences (part e : Expr) : Nat :=
  if e == part then 1 else match e with
    | .app f a => occurrences part f + occurrences part a
    | .lam _ type body _ | .forallE _ type body _ => occurrences part type + occurrences part body
    | .mdata _ inner | .proj _ _ inner => occurrences part inner
    | _ => 0

/-- The claim, and what is left of it as the context that both sides share is peeled off. -/
private partial def peeled (conclusion : Expr) : MetaM (Array Expr) := do
  let some (_, left, right) := conclusion.eq? | return #[conclusion]
  let differing := (left.getAppArgs.zip right.getAppArgs).filter fun (a, b) => a != b
  unless left.isApp && left.getAppFn == right.getAppFn && differing.size == 1 do return #[conclusion]
  let (a, b) := differing[0]!
  let some inner ← observing? (do let inner ← mkEq a b; check inner; pure inner) | return #[conclusion]
  return (← peeled inner).push conclusion

/-- The target after a rewrite with each equation, in either direction, on either side or both. -/
private def fertilized (goal : MVarId) (target : Expr) (facts : Array LocalDecl) : MetaM (Array Expr) := do
  let mut found := #[]
  for fact in facts, _ in [:3] do
    unless fact.type.getForallBody.isEq do continue
    for backwards in [false, true] do
      let rewritten (e : Expr) : MetaM Expr := withoutModifyingMCtx do
        let some result ← observing? (goal.rewrite e fact.toExpr backwards) | return e
        let new ← instantiateMVars result.eNew
        return if result.mvarIds.isEmpty && !new.hasExprMVar then new else e
      found := found.push (← rewritten target)
      if let some (_, left, right) := target.eq? then
        found := found ++ #[← mkEq (← rewritten left) right, ← mkEq left (← rewritten right)]
  return (found.filter (· != target)).toList.eraseDups.toArray

private def dropHypotheses (claim : Claim) : TestM Claim :=
  claim.hypotheses.foldlM (init := claim) fun claim hypothesis => do
    let weaker := { claim with hypotheses := claim.hypotheses.erase hypothesis }
    return if ← plausible weaker.toExpr then weaker else claim

/-- Replace the occurrence of `x` with this number by `y`. -/
private def replaceAt (e x y : Expr) (number : Nat) : MetaM Expr :=
  return (← kabstract e x (.pos [number + 1])).instantiate1 y

/-- Give one occurrence of a variable on each side a name of its own. -/
private def apart (claim : Claim) (k : Claim → TestM α) : TestM α := do
  let some (_, left, right) := claim.conclusion.eq? | k claim
  for x in ← variablesOf claim.conclusion do
    let (m, n) := (occurrences x left, occurrences x right)
    if m < 2 || n < 2 || m * n > 12 || !(← isDataType (← inferType x)) then continue
    let found ← withLocalDeclD `x (← inferType x) fun y =>
      (List.range (m * n)).findSomeM? fun pair => do
        let conclusion ← mkEq (← replaceAt left x y (pair / n)) (← replaceAt right x y (pair % n))
        let wider := { claim with conclusion }
        if ← plausible wider.toExpr then some <$> k wider else pure none
    if let some result := found then return result
  k claim

/-- Replace subterms by variables: repeated ones first, and larger ones first. `k` runs where those variables exist. -/
private partial def abstractTerms (claim : Claim) (tried : Array Expr) (k : Claim → TestM α) : TestM α := do
  let whole := claim.toExpr
  let terms := ((claim.hypotheses.push claim.conclusion).flatMap applications).filter fun term =>
    term.hasFVar && !tried.contains term
  let mut tried := tried
  let rank (term : Expr) := (if occurrences term whole > 1 then 10000 else 0) + term.sizeWithoutSharing
  for term in terms.insertionSort (rank · > rank ·) do
    if tried.contains term || tried.size > 40 then continue
    tried := tried.push term
    let type ← inferType term
    unless !type.isConstOf ``Bool && (← isDataType type) do continue
    let result ← withLocalDeclD `x type fun x => do
      let wider := claim.map (·.replace fun e => if e == term then x else none)
      unless ← pure (wider.toExpr != whole) <&&> isTypeCorrect wider.toExpr <&&> plausible wider.toExpr do
        return none
      some <$> abstractTerms wider tried k
    if let some result := result then return result
  k claim

def generalizations (goal : MVarId) (k : Claim → TestM Unit) : TestM Unit := do
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  if target.isForall then return
  let facts ← (← tiedLocals target).reverse.filterM fun decl => do
    return (← isProp decl.type) && !(← isLemma decl)
  let facts ← facts.mapM fun decl => return decl.setType (← instantiateMVars decl.type)
  let ground := ((facts.map (·.type.cleanupAnnotations)).filter (!·.isForall)).take 5
  let mut seen := #[]
  for variant in (← fertilized goal target facts).push target do
    for conclusion in ← peeled variant do
      if seen.contains conclusion then break
      seen := seen.push conclusion
      let alone : Claim := { conclusion }
      let holdsAlone ← plausible alone.toExpr
      if holdsAlone then
        abstractTerms alone #[] (apart · k)
      if variant == target then
        for fact in ground do
          let assuming : Claim := { hypotheses := #[fact], conclusion }
          let related := (applications fact).any fun term => term.hasFVar && term.occurs conclusion
          if ← pure (ground.size > 1 && related) <&&> plausible assuming.toExpr then
            abstractTerms assuming #[] k
      let assuming : Claim := { hypotheses := ground.reverse, conclusion }
      if ← pure (variant == target && !ground.isEmpty) <&&> plausible assuming.toExpr then
        abstractTerms assuming #[] fun claim => do abstractTerms (← dropHypotheses claim) #[] k
      if holdsAlone then break

end Bestfirst

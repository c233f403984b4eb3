import Bestfirst.Shared.Generalize

/-! Witnesses that pass tests: small values, the terms in scope, and simple arithmetic on those. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst.Witness

/-- The variables of this type, and then the subterms of the statements that have it. -/
def termsInScope (type : Expr) (statements : Array Expr) (unknowns : Array Expr := #[]) : MetaM (Array Expr) := do
  let terms := (← visibleLocals).map (·.toExpr) ++ ((statements.flatMap applications).filter (·.hasFVar)).insertionSort (·.approxDepth < ·.approxDepth)
  let terms := terms.toList.eraseDups.toArray.filter fun term => !unknowns.any (·.occurs term) && !term.hasSorry && !term.hasExprMVar
  (·.take 12) <$> terms.filterM fun term => do withReducible (isDefEq (← inferType term) type)

private def candidates (type : Expr) (statements unknowns : Array Expr) : TestM (Array Expr) := do
  let terms ← termsInScope type statements unknowns
  let values ← if type.hasFVar then pure #[] else pool type
  let build (operator : Name) (a b : Expr) : MetaM (Array Expr) := Option.toArray <$> observing? (mkAppM operator #[a, b])
  let built ← if type.isConstOf ``Nat || type.isConstOf ``Int then do
      let numerals ← (#[1, 2] ++ (← get).numerals.take 3).toList.eraseDups.toArray.mapM (mkNumeral type ·)
      let once ← (terms.take 6).flatMapM fun a => (numerals ++ terms.take 6).flatMapM fun b =>
        #[``HAdd.hAdd, ``HSub.hSub, ``HMul.hMul, ``HDiv.hDiv, ``HMod.hMod].flatMapM (build · a b)
      pure (once ++ (← once.flatMapM (build ``HAdd.hAdd · numerals[0]!)))
    else do
      let applied ← (← shapesOf type).flatMapM fun (head, fields) => fields.foldlM (init := #[head]) fun heads field => do
        let small ← if field.hasFVar then pure #[] else pool field
        let values := (← termsInScope field statements unknowns).take 4 ++ small.take 1
        return (heads.flatMap fun head => values.map head.app).take 40
      pure (applied ++ (← (terms.take 4).flatMapM fun a => (terms.take 4).flatMapM (build ``HAppend.hAppend a ·)))
  -- Large values come last: they often pass only because they exceed every test.
  return values.take 3 ++ terms ++ values.extract 3 20 ++ built ++ values.extract 20

/-- Tuples of indices below the sizes, in the order of their sum. -/
private def tuples : List Nat → Nat → List (List Nat)
  | [], total => if total == 0 then [[]] else []
  | [size], total => if total < size then [[total]] else []
  | size :: sizes, total => (List.range (min size (total + 1))).flatMap fun first => (tuples sizes (total - first)).map (first :: ·)

private def mostTuples := 6000

/-- Values for the `unknowns`, which are local variables, under which the claim passes the tests. The simplest first. -/
def search (unknowns : Array Expr) (claim : Expr) (count : Nat) (seconds : Float) : MetaM (Array (Array Expr)) := do
  let locals := (← tiedLocals claim).filter (!unknowns.contains ·.toExpr)
  let locals ← locals.filterM fun decl => return !(decl.type.isForall && (← isProp decl.type))
  let statements := #[claim] ++ (← locals.mapM (instantiateMVars ·.type))
  let numerals := (statements.flatMap (applications · (closed := false))).filterMap (·.nat?)
  let found ← IO.mkRef #[]
  discard <| TestM.start seconds (numerals := numerals) do
    let variables := (← locals.foldlM (fun all decl => variablesOf decl.toExpr all) #[]) ++ unknowns
    let statement ← instantiateMVars (← mkForallFVars variables claim (generalizeNondepLet := true))
    let some property ← Property.of statement | return
    if property.binders.size < variables.size then return
    let stand := (property.binders.take variables.size).map (·.term)
    let mut cases := #[]
    for _ in [:if locals.isEmpty && property.binders.size == variables.size then 1 else 300] do
      checkTime
      if cases.size < 30 then cases := cases ++ (← property.admitted? (← property.randomCase)).toArray
    if cases.isEmpty then return
    let choices ← unknowns.mapM fun x => do candidates (← instantiateMVars (← inferType x)) statements unknowns
    let mut tried := 0
    for total in [:(choices.map (·.size)).sum] do
      for tuple in tuples (choices.toList.map (·.size)) total do
        checkTime
        tried := tried + 1
        if tried > mostTuples || (← found.get).size ≥ count then return
        let values := (choices.zip tuple.toArray).map fun (terms, index) => terms[index]!
        let given := (stand.extract (variables.size - unknowns.size)).zip (values.map (·.replaceFVars variables stand))
        let passes (case : FVarIdMap Expr) : TestM Bool :=
          return (← property.conclusion.holds? (given.foldl (fun case (x, value) => case.insert x.fvarId! value) case)) == some true
        if ← cases.allM passes then found.modify (·.push values)
  found.get

/-- Runs `k` on variables for the leading `∃`s of a proposition, and on what it says of them. -/
partial def withUnknowns (p : Expr) (k : Array Expr → Expr → MetaM α) (unknowns : Array Expr := #[]) : MetaM α := do
  let unfolded ← if p.isAppOf ``Dvd.dvd then whnfD p else unfoldHead p
  let_expr Exists type body := unfolded | k unknowns p
  if unknowns.size ≥ 3 || (← isProp type) then return ← k unknowns p
  withLocalDeclD `w type fun x => withUnknowns (body.beta #[x]) k (unknowns.push x)

end Bestfirst.Witness

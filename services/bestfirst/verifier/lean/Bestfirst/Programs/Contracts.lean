import Bestfirst.Programs.Inputs

/-! Lemmas about what a recursive helper returns, whatever it is given. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst.Programs

private def runs := 30
private def leastRuns := 6

private structure Contract where
  ending : String
  assumed : Array Expr := #[]
  claim : Expr
  /-- The argument that the induction must make general, if `fun_induction` will not do. -/
  accumulator : Option Expr := none

private def append (a b : Expr) := mkAppM ``HAppend.hAppend #[a, b]

/-- The goal's predicates on lists of this type, such as `List.Pairwise (· ≤ ·)`. -/
private def predicatesOn (type : Expr) (statements : Array Expr) : MetaM (Array Expr) := do
  let env ← getEnv
  let found ← (statements.flatMap (applications ·)).filterMapM fun e => do
    let (predicate, name) := (e.appFn!, e.getAppFn.constName?.getD .anonymous)
    unless !predicate.hasFVar && (inProject env name || name == ``List.Pairwise || name == ``List.Nodup) do return none
    let isTest ← isProp e <||> return (← inferType e).isConstOf ``Bool
    return if ← pure isTest <&&> (do isDefEq (← inferType e.appArg!) type) then some predicate else none
  return found.toList.eraseDups.toArray

private def asserted (e : Expr) : MetaM Expr := do if ← isProp e then pure e else mkEq e (toExpr true)

/-- Groups of contracts. Of each group, the first that holds is kept. -/
private def ofLists (call : Expr) (statements : Array Expr) : MetaM (Array (Array Contract)) := do
  let type ← whnfR (← inferType call)
  unless type.isAppOf ``List do return #[]
  let ofType (wanted : Expr) := call.getAppArgs.filterM fun x => do isDefEq (← inferType x) wanted
  let (lists, elements) := (← ofType type, ← ofType type.appArg!)
  let some first := lists[0]? | return #[]
  let joined ← (lists.extract 1).foldlM append first
  let wholes := #[joined] ++ (← elements.mapM (mkAppM ``List.cons #[·, joined]))
  let mut exact := wholes.push (← mkAppM ``List.reverse #[first])
  if let #[a, b] := lists then
    for (x, y) in [(a, b), (b, a)] do exact := exact ++ #[← append (← mkAppM ``List.reverse #[x]) y, ← append x y]
  let mentions (name : Name) := statements.any fun e => (e.find? (·.isConstOf name)).isSome
  let related (ending : String) (all : Array Expr) (claim : Expr → MetaM Expr) : MetaM (Array Contract) :=
    all.mapM fun e => return { ending, claim := ← claim e }
  let members ← withFresh "y" type.appArg! fun y => related "mem" wholes fun e => do
    mkForallFVars #[y] (mkIff (← mkAppM ``Membership.mem #[call, y]) (← mkAppM ``Membership.mem #[e, y]))
  let predicates ← predicatesOn type statements
  let mut groups := #[← related "eq" exact (mkEq call)]
  if !predicates.isEmpty || mentions ``Membership.mem then groups := groups.push members
  if mentions ``List.Perm || mentions ``List.count then groups := groups.push (← related "perm" wholes (mkAppM ``List.Perm #[call, ·]))
  if mentions ``List.length then
    groups := groups.push (← related "length" wholes fun e => do mkEq (← mkAppM ``List.length #[call]) (← mkAppM ``List.length #[e]))
  for predicate in predicates do
    let (ending, claim) := (predicate.getAppFn.constName!.getString!.decapitalize, ← asserted (predicate.app call))
    groups := groups.push #[{ ending, claim }, { ending, claim, assumed := ← lists.mapM (asserted <| predicate.app ·) }]
  return groups

/-- The function from any accumulator is that accumulator, combined with the function from the unit. -/
private def ofAccumulators (call : Expr) : MetaM (Array Contract) := do
  let type ← inferType call
  let varying ← varyingArguments call
  if varying.size < 2 then return #[]
  (← varying.filterM fun x => do isDefEq (← inferType x) type).flatMapM fun accumulator => do
    let ways : List (MetaM Expr × (Expr → Expr → MetaM Expr)) :=
      if type.isConstOf ``String then [(pure (toExpr ""), append), (pure (toExpr ""), flip append)]
      else if type.isAppOf ``List then [append, flip append].map (mkListLit type.appArg! [], ·)
      else [(mkNumeral type 0, mkAdd), (mkNumeral type 1, mkMul)]
    ways.toArray.filterMapM fun (unit, join) => observing? do
      return { ending := "acc", accumulator, claim := ← mkEq call (← join accumulator (call.replaceFVar accumulator (← unit))) }

private def passes (all : Array Values) (contract : Contract) : TestM Bool := do
  let (assumed, claim) := (← contract.assumed.mapM formulaOf, ← formulaOf contract.claim)
  let mut confirmed := 0
  for values in all do
    checkTime
    if ← assumed.allM fun fact => return (← fact.holds? values) == some true then
      match ← claim.holds? values with
      | some true => confirmed := confirmed + 1
      | some false => return false
      | none => pure ()
  return confirmed ≥ leastRuns

private def contractsOf (name : Name) (statements : Array Expr) (wantsAccumulators : Bool) (seconds : Float) : MetaM (Array Lemma) := do
  let info ← getConstInfo name
  unless info.levelParams.isEmpty do return #[]
  let rec bind (call : Expr) : Nat → MetaM (Array Lemma)
    | 0 => pure #[]
    | fuel + 1 => do
      if let .forallE binder type _ _ ← whnfR (← inferType call) then
        return ← withFresh (← stemOf binder type) type fun x => bind (call.app x) fuel
      let parameters := call.getAppArgs
      if ← parameters.anyM (isProof ·) then return #[]
      let groups := (← ofLists call statements).push (← if wantsAccumulators then ofAccumulators call else pure #[])
      if groups.all (·.isEmpty) then return #[]
      let found ← TestM.start seconds do
        let all ← inputs parameters #[] (3 * runs)
        groups.filterMapM (·.findM? (passes all))
      let found := found.getD #[]
      (if found[0]?.any (·.ending == "eq") then found.take 1 else found).mapM fun contract => do
        let function ← printName name
        let driver ← (← varyingArguments call).findM? fun x => pure (some x != contract.accumulator)
        let induction ← match contract.accumulator, driver with
          | some accumulator, some x => pure s!"induction {← print x} generalizing {← print accumulator}"
          | _, _ => pure s!"fun_induction {← print call}"
        return { name := ← lemmaName call contract.ending, induction, signature := ← signatureOf parameters contract.assumed contract.claim
                 rewrites := contract.accumulator.isSome, turn := contract.accumulator.map fun _ => s!"simp only [{function}]" }
  bind (mkConst name) 12

/-- What a call returns, or a component of it, is one of the goal's other terms.
If the call counts down from a size, that is said of the prefix. -/
private def ofTerms (call : Expr) (statements : Array Expr) (seconds : Float) : MetaM (Array Lemma) := do
  let varying ← varyingArguments call
  let size := varying.find? fun e => e.isAppOf ``Array.size || e.isAppOf ``List.length
  unless varying.all fun e => e.isFVar || some e == size do return #[]
  withFresh "n" Nat.mkType fun n => do
    let calls ← callsIn statements
    let mut terms := (applications statements[0]!).filter fun e => e.hasFVar && !calls.any fun other => other.isAppOf call.getAppFn.constName! && other.occurs e
    let mut (general, assumed) := (call, #[])
    if let some size := size then
      let list ← if size.isAppOf ``Array.size then mkAppM ``Array.toList #[size.appArg!] else pure size.appArg!
      let start ← mkAppM ``List.take #[n, list]
      terms := (terms.filter (list.occurs ·)).map (·.replace fun e => if e == list then start else none)
      (general, assumed) := (call.replace fun e => if e == size then n else none, #[← mkLE n size])
    let isPair := (← whnfR (← inferType call)).isAppOf ``Prod
    unless isPair || size.isSome do return #[]
    let parts ← if isPair then #[`fst, `snd].mapM fun field => return (field.toString, ← mkProjection general field) else pure #[("eq", general)]
    let variables := ((← visibleLocals).map (·.toExpr)).filter fun x => x.occurs general || terms.any (x.occurs ·)
    let found ← TestM.start seconds do
      let all ← inputs variables #[] (2 * runs)
      parts.filterMapM fun (ending, part) => do
        let claims ← terms.filterMapM fun term => observing? (m := MetaM) (mkEq part term)
        (claims.map ({ ending, assumed, claim := · : Contract })).findM? (passes all)
    (found.getD #[]).mapM fun contract => do
      return { name := ← lemmaName call contract.ending, induction := s!"fun_induction {← print general}"
               signature := ← signatureOf (if size.isSome then #[n] else #[]) assumed contract.claim }

/-- Tested lemmas about the recursive functions under the goal. Those that others call come first. -/
def contracts (goal : MVarId) (seconds : Float) : MetaM (Array Lemma) := do
  let (env, statements) := (← getEnv, ← statementsOf goal)
  let calls ← callsIn statements
  let functions := (← definitionsIn statements).filter fun name => inProject env name && (recursiveBody? env name).isSome
  (functions.take 6).reverse.flatMapM fun name => do
    let isRepeated := (calls.filter (·.isAppOf name)).size > 1
    let seconds := seconds / functions.size.toFloat
    let ways := contractsOf name statements isRepeated seconds :: ((calls.find? (·.isAppOf name)).map (ofTerms · statements seconds)).toList
    return (← ways.filterMapM (observing? ·)).toArray.flatten

private partial def leaves (e : Expr) : MetaM (Array Expr × Expr) := do
  let reduced ← whnfD e
  unless reduced.isAppOfArity ``Prod.mk 4 do return (#[e], e)
  let ((first, a), (second, b)) := (← leaves (reduced.getArg! 2), ← leaves (reduced.getArg! 3))
  return (first ++ second, mkApp2 reduced.appFn!.appFn! a b)

/-- The goal with a variable for each state at which a recursion starts, such as a field or a constant. It is not tested. -/
def generalized (goal : MVarId) : MetaM (Array Lemma) := do
  let target ← instantiateMVars (← goal.getType)
  let calls ← (← callsIn #[target]).filterM fun call => return inProject (← getEnv) call.getAppFn.constName!
  let varying := (← calls.flatMapM varyingArguments).toList.eraseDups.toArray
  let isInductive (x : Expr) : MetaM Bool := do
    matchConstInduct (← whnf (← inferType x)).getAppFn (fun _ => pure false) fun info _ => pure info.isRec
  let some driver ← varying.findM? fun e => pure e.isFVar <&&> isInductive e | return #[]
  let opened ← (varying.filter (!·.isFVar)).mapM fun e => return (e, ← leaves e)
  let starts := (opened.flatMap (·.2.1)).toList.eraseDups.toArray
  if starts.isEmpty || starts.any (driver.occurs ·) then return #[]
  let names ← (starts.mapM fun _ => freshName "s").run' []
  withLocalDeclsDND (← (names.zip starts).mapM fun (name, e) => return (.mkSimple name, ← inferType e)) fun states => do
    let general (e : Expr) := e.replace fun part => (starts.idxOf? part).map (states[·]!)
    let claim := target.replace fun e => if !calls.contains e then none else
      mkAppN e.getAppFn (e.getAppArgs.map fun argument => ((opened.find? (·.1 == argument)).map (general ·.2.2)).getD argument)
    let name ← lemmaName calls[0]! "general"
    return #[{ name, signature := ← signatureOf states #[] claim, use := s!"apply {name}"
               induction := s!"induction {← print driver} generalizing {← nameList states}" }]

end Bestfirst.Programs

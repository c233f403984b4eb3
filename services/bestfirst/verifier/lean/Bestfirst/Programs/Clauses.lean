import Bestfirst.Programs.Loops

/-! Proposes clauses of a loop invariant, many and cheaply. Tests drop most of them. -/

open Lean Meta

namespace Bestfirst.Programs

/-- What clauses are made from. -/
structure Material where
  loop : Loop
  /-- The goal, with `result` for the loop's call. -/
  claim : Expr
  result : Expr
  facts : Array Expr
  /-- For a loop along a list: the part that it has passed, the variable for the rest, and the whole. -/
  along : Option (Expr × Expr × Expr)

private def swap (old new e : Expr) : Expr :=
  e.replace fun part => if part == old then new else if new.isLambda && part.isApp && part.appFn! == old then new.beta #[part.appArg!] else none

private def hasType (name : Name) (e : Expr) : MetaM Bool := return (← whnfR (← inferType e)).isAppOf name

private def attempt (make : MetaM Expr) : MetaM (Array Expr) := Option.toArray <$> observing? make

private def distinct (all : Array Expr) := (all.foldl (fun (seen, kept) e =>
  if Std.HashSet.contains seen e then (seen, kept) else (seen.insert e, kept.push e)) (({} : Std.HashSet Expr), #[])).2

/-- A proposition, and those that its connectives join. -/
private partial def parts (p : Expr) : Array Expr :=
  let p := p.cleanupAnnotations
  let inner := match_expr p with
    | And a b => #[a, b] | Or a b => #[a, b] | Iff a b => #[a, b] | Not a => #[a]
    | ite _ c _ a b => #[c, a, b]
    | _ => if p.isForall then #[p.bindingDomain!, p.bindingBody!] else #[]
  (if p.isAppOf ``And || p.hasLooseBVars then #[] else #[p]) ++ inner.flatMap parts

private def tidyLemmas := [``eq_self, ``true_iff, ``iff_true, ``false_iff, ``iff_false, ``true_implies, ``false_implies,
  ``implies_true, ``true_and, ``and_true, ``false_or, ``or_false, ``not_true_eq_false, ``not_false_eq_true, ``Id.run_pure,
  ``Nat.add_zero, ``Nat.zero_add, ``Nat.sub_zero, ``Int.toNat_natCast, ``Bool.false_eq_true, ``Classical.not_not,
  ``List.length_nil, ``List.size_toArray, ``Array.size_replicate, ``List.length_replicate,
  ``forall_exists_index, ``and_imp, ``forall_apply_eq_imp_iff₂]

/-- Evaluates what a substitution has left, such as `(a, b).1` or `true = true`. -/
def tidier : MetaM (Expr → MetaM Expr) := do
  let theorems ← tidyLemmas.foldlM (·.addConst ·) ({} : SimpTheorems)
  let context ← Simp.mkContext { failIfUnchanged := false } #[theorems] (← getSimpCongrTheorems)
  let procedures ← Simp.getSimprocs
  return fun e => return ((← observing? (simp e context #[procedures])).map (·.1.expr)).getD e

private def sizeOf? (e : Expr) : MetaM (Option Expr) := do
  if ← hasType ``List e then mkAppM ``List.length #[e] else if ← hasType ``Array e then mkAppM ``Array.size #[e] else pure none

/-- The quantified proposition, said only of the places before an index, or from it on. -/
private def guarded (p : Expr) (indices : Array Expr) : MetaM (Array Expr) := do
  let (isAll, predicate) := if p.isForall then (true, Expr.lam p.bindingName! p.bindingDomain! p.bindingBody! .default) else (false, p.appArg!)
  unless (isAll || p.isAppOfArity ``Exists 2) && predicate.isLambda && predicate.bindingDomain!.isConstOf ``Nat do return #[]
  withLocalDeclD `k Nat.mkType fun k => do
    let body := predicate.beta #[k]
    let lookups := (applications body).filter fun e => e.isAppOf ``GetElem?.getElem! || e.isAppOf ``GetElem?.getElem?
    let places := distinct (#[k] ++ (lookups.map (·.appArg!)).filter (k.occurs ·))
    let guards ← places.flatMapM fun place => indices.flatMapM fun i => return #[← mkLT place i, ← mkLE i place]
    guards.mapM fun guard => do
      if isAll then mkForallFVars #[k] (← mkArrow guard body) else mkAppM ``Exists #[← mkLambdaFVars #[k] (mkAnd guard body)]

/-- The tests of membership in a closed container. Their elements may be bound. -/
private def memberships (claim : Expr) : Array Expr :=
  let all := (applications claim (closed := false)).filter fun e => e.isAppOfArity ``Membership.mem 5 && !e.appFn!.hasLooseBVars
  (distinct (all.map (·.appFn!))).map (·.app (.sort 0))

/-- Pairs of an input and what stands for it part of the way: a size's index, a list's prefix. -/
private def progress (m : Material) (indices : Array Expr) : MetaM (Array (Expr × Expr)) := do
  let loop := m.loop
  let isInput (e : Expr) := e.hasFVar && !m.result.occurs e
  let inputs := ((collectFVars {} m.claim).fvarIds.map Expr.fvar ++ applications m.claim).filter isInput
  let mut pairs := #[]
  for (x, start) in loop.state.zip loop.start do
    if start.hasFVar && start.occurs m.claim then
      pairs := pairs.push (start, x)
      if ← hasType ``Nat x then pairs := pairs.push (start, mkNatSub start x)
  if let some (passed, _, whole) := m.along then
    pairs := pairs.push (whole, passed)
    if whole.isAppOfArity ``Array.toList 2 then
      for e in (memberships m.claim).filter (·.getArg! 3 == whole.appArg!) do
        pairs := pairs ++ (← attempt do withLocalDeclD `y (whole.getArg! 0) fun y => return (← mkAppM ``Membership.mem #[passed, y]).appFn!).map (e.appFn!, ·)
    -- The loop may have begun after a first element.
    for e in inputs.filter (fun e => e.isAppOfArity ``List.cons 3 && e.appArg! == whole) do pairs := pairs.push (e, e.appFn!.app passed)
  for e in if m.along.isNone then memberships m.claim else #[] do
    unless ← pure (isInput (e.getArg! 3)) <&&> hasType ``Array (e.getArg! 3) do continue
    for i in indices do
      let among ← attempt <| withLocalDeclD `y (e.getArg! 0) fun y => withLocalDeclD `j Nat.mkType fun j => do
        let isAt := mkAnd (← mkLT j i) (← mkEq (← mkAppM ``getElem! #[e.getArg! 3, j]) y)
        mkLambdaFVars #[y] (← mkAppM ``Exists #[← mkLambdaFVars #[j] isAt])
      pairs := pairs ++ among.map (e.appFn!, ·)
  for e in inputs do
    let isSize ← pure (e.isFVar || e.isAppOf ``Array.size || e.isAppOf ``List.length) <&&> hasType ``Nat e
    let isList ← pure (e.isFVar || e.isAppOf ``Array.toList || e.isAppOf ``String.toList) <&&> hasType ``List e
    for i in indices do
      if isSize then pairs := pairs.push (e, i)
      if isList && m.along.isNone then pairs := pairs.push (e, ← mkAppM ``List.take #[i, e])
  return pairs

/-- The claim about this value. `Id.run` goes with the loop. -/
def withResult (m : Material) (value : Expr) : Expr :=
  m.claim.replace fun e => if e == m.result || (e.isAppOfArity ``Id.run 2 && e.appArg! == m.result) then value else none

/-- The postcondition's parts, with the accumulator for the result, and said of the input so far. -/
private def fromClaim (m : Material) (indices : Array Expr) (tidy : Expr → MetaM Expr) : MetaM (Array Expr) := do
  let type ← inferType m.result
  let same ← m.loop.state.filterM fun x => do withReducible (isDefEq (← inferType x) type)
  let claims ← (distinct (m.loop.results ++ same)).mapM fun value => tidy (withResult m value)
  let all := distinct ((claims.push m.claim).flatMap parts) |>.filter (!m.result.occurs ·)
  let all ← all.filterM (isProp ·)
  let all := all ++ (all.filter fun p => p.isAppOf ``Exists || p.isAppOf ``Membership.mem).map mkNot
  let pairs ← progress m indices
  let mut found := all
  for p in all do
    found := found ++ (← (pairs.filter (·.1.occurs p)).mapM fun (old, new) => (if new.isLambda then tidy else pure) (swap old new p))
    found := found ++ (← if let some inner := p.not? then (·.map mkNot) <$> guarded inner indices else guarded p indices)
  -- Where the result is to equal a term: the accumulator, combined with that term of what is left.
  for p in parts m.claim do
    let some (left, right) := p.eq?.map (·.2) <|> (p.app4? ``LE.le).map (·.2.2) | continue
    let term := if m.result.occurs left then right else left
    if m.result.occurs term then continue
    for accumulator in m.loop.state do
      unless ← withReducible (isDefEq (← inferType accumulator) (← inferType term)) do continue
      for (old, new) in pairs.filter (·.1.occurs term) do
        let rest := swap old new term
        unless m.loop.state.contains new do continue
        for joined in [mkAdd accumulator rest, mkMul accumulator rest, mkAppM ``HAppend.hAppend #[accumulator, rest]] do
          found := found ++ (← attempt do mkEq (← joined) term)
  -- An accumulator may hold any term of the postcondition, such as a sum or a fold.
  for term in (applications m.claim).filter (!m.result.occurs ·) do
    for accumulator in m.loop.state do
      unless ← withReducible (isDefEq (← inferType accumulator) (← inferType term)) do continue
      -- Where a fold runs, and not where it starts.
      let inside (old new : Expr) := if term.isAppOf ``List.foldl then term.appFn!.app (swap old new term.appArg!) else swap old new term
      for (old, new) in pairs.filter (·.1.occurs term) do found := found.push (← mkEq accumulator (inside old new))
  return found ++ (m.facts.flatMap parts).flatMap fun p => (pairs.filter fun (old, new) => m.loop.state.contains new && old.occurs p).map fun (old, new) => swap old new p

/-- Bounds on the counters and sizes, and sums and differences that stay. -/
private def arithmetic (m : Material) (tidy : Expr → MetaM Expr) : MetaM (Array Expr) := do
  let loop := m.loop
  let mut measures : Array (Expr × Expr) := #[]
  for (x, start) in loop.state.zip loop.start do
    if ← hasType ``Nat x <||> hasType ``Int x then measures := measures.push (x, start)
    else if let (some size, some first) := (← sizeOf? x, ← sizeOf? start) then measures := measures.push (size, ← tidy first)
  if let some (passed, _, _) := m.along then measures := measures.push (← mkAppM ``List.length #[passed], mkNatLit 0)
  let sizes := (applications m.claim).filter fun e => (e.isAppOf ``Array.size || e.isAppOf ``List.length) && !m.result.occurs e
  let compared := (loop.conditions.flatMap (applications ·)).filter (fun e => [``LT.lt, ``LE.le, ``GE.ge, ``GT.gt].any (e.isAppOfArity · 4))
  let limits := distinct (sizes ++ compared.flatMap (·.getAppArgs.extract 2))
  let mut found := #[]
  for (u, u₀) in measures do
    let isNat ← hasType ``Nat u
    for limit in #[u₀] ++ limits ++ measures.map (·.1) do
      if limit == u || !(← hasType ``Nat limit <||> hasType ``Int limit) then continue
      let limit ← if !isNat && (← hasType ``Nat limit) then pure (mkIntNatCast limit) else pure limit
      unless (← hasType ``Nat limit) == isNat do continue
      found := found ++ #[← mkEq u limit, ← mkLT u limit, ← mkLE u limit, ← mkLE limit u]
    for (v, v₀) in measures do
      if u.lt v && (← hasType ``Nat v) == isNat then
        found := found ++ #[← tidy (← mkEq (← mkAdd u v) (← mkAdd u₀ v₀)), ← tidy (← mkEq (← mkAdd u v₀) (← mkAdd v u₀))]
  return found

/-- "The rest is untouched", and "nothing was found so far". -/
private def frames (m : Material) (indices : Array Expr) : MetaM (Array Expr) := withFresh "k" Nat.mkType fun k => do
  let loop := m.loop
  let mut found := #[]
  let forAll (guards : List Expr) (p : Expr) : MetaM Expr := do mkForallFVars #[k] (← guards.foldrM (mkArrow · ·) p)
  for (x, start) in loop.state.zip loop.start do
    found := found.push (← mkEq x start)
    unless ← hasType ``Array x <||> hasType ``List x do continue
    let unchanged ← attempt do mkEq (← mkAppM ``getElem! #[x, k]) (← mkAppM ``getElem! #[start, k])
    for same in unchanged do
      for i in indices do found := found ++ #[← forAll [← mkLE i k] same, ← forAll [← mkLT k i] same]
  for (i, start) in loop.state.zip loop.start do
    unless indices.contains i do continue
    for condition in distinct loop.conditions do
      if i.occurs condition && loop.state.all fun x => x == i || !x.occurs condition then
        let since ← if start.nat? == some 0 then pure [] else pure [← mkLE start k]
        found := found ++ #[← forAll (since ++ [← mkLT k i]) (swap i k condition), ← forAll [← mkLT i k, ← mkLE k start] (swap i k condition)]
  if let some (passed, _, _) := m.along then
    for x in loop.state do
      found := found ++ (← attempt (mkEq x passed)) ++ (← attempt do mkEq x (← mkAppM ``List.reverse #[passed]))
  return found

/-- Those that speak of the state, smallest first. -/
def clauses (m : Material) : MetaM (Array Expr) := do
  let tidy ← tidier
  let counters ← m.loop.state.filterM (hasType ``Nat)
  let indices ← match m.along with
    | some (passed, _, _) => pure (counters.push (← mkAppM ``List.length #[passed]))
    | none => pure (if m.loop.kind == .range then counters.take 1 else counters)
  let all := (← arithmetic m tidy) ++ (← frames m indices) ++ (← fromClaim m indices tidy)
  let variables := m.loop.state ++ (m.along.map (·.1)).toArray
  let about := (distinct all).filter fun p => variables.any (·.occurs p)
  return ((about.map fun p => (p.sizeWithoutSharing, p)).toList.mergeSort (·.1 ≤ ·.1)).toArray.map (·.2)

end Bestfirst.Programs

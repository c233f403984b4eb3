import Bestfirst.Shared.Generalize

/-!
Small laws of the functions in a stuck goal. The left sides are generalisations of its subterms. A
right side is any small term that has the same values on a fixed set of test cases.
-/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst.Explore

/-- A function of data alone: its types, instances and function arguments are filled in. -/
structure Symbol where
  fn : Expr
  inputs : Array Expr
  output : Expr
  isConstructor : Bool
  deriving BEq, Inhabited

/-- A term as a symbol and its data arguments. -/
def split? (e : Expr) : MetaM (Option (Symbol × Array Expr)) := do
  let output ← instantiateMVars (← inferType e)
  if e.isFVar || !(← isDataType output) then return none
  if e.int?.isSome then return some ({ fn := e, inputs := #[], output, isConstructor := true }, #[])
  let some name := e.getAppFn.constName? | return none
  if ← isMatcher name then return none
  let args := e.getAppArgs
  let params := (← getFunInfoNArgs e.getAppFn args.size).paramInfo
  let positions ← (Array.range params.size).filterM fun index => do
    return params[index]!.isExplicit && !params[index]!.hasFwdDeps && (← isDataType (← inferType args[index]!))
  let inputs ← positions.mapM fun index => do instantiateMVars (← inferType args[index]!)
  let fn ← withLocalDeclsDND (inputs.map (`x, ·)) fun xs =>
    mkLambdaFVars xs (mkAppN e.getAppFn ((positions.zip xs).foldl (fun args (i, x) => args.set! i x) args))
  if inputs.size > 3 || (← (← variablesOf fn).anyM fun x => do isDataType (← inferType x)) then return none
  let isConstructor := (← getEnv).isConstructor name
  return some ({ fn, inputs, output, isConstructor }, positions.map (args[·]!))

private def symbolsIn (e : Expr) : StateRefT (Array Symbol) MetaM Unit :=
  discard <| transform e (skipConstInApp := true) fun part => do
    if (← isProof part) || (← isClass? (← inferType part)).isSome then return .done part
    if let some (symbol, _) ← split? part then
      unless (← get).contains symbol do modify (·.push symbol)
    return if part.int?.isSome then .done part else .continue

/-- The goal's functions, those that the file's own ones call, and the constructors of their types. -/
def signature (terms : Array Expr) : TestM (Array Symbol) := do
  let env ← getEnv
  let outer ← getLCtx
  let mut (_, symbols) ← (terms.forM symbolsIn).run #[]
  for symbol in symbols do
    (_, symbols) ← lambdaTelescope symbol.fn fun _ call => do
      let call := ((← behindNotation? call).map (·.1)).getD call
      let .const name levels := call.getAppFn | return ((), symbols)
      let some body := if inProject env name then recursiveBody? env name else none | return ((), symbols)
      let body := body.instantiateLevelParams (← getConstInfo name).levelParams levels
      let (_, found) ← (symbolsIn (body.beta call.getAppArgs)).run symbols
      -- A function that is written as notation is not added under its name too.
      let named ← symbols.mapM (withoutNotation ·.fn)
      return ((), found.filter fun symbol => symbols.contains symbol || !named.contains symbol.fn)
  for type in (symbols.flatMap fun symbol => symbol.inputs.push symbol.output).toList.eraseDups do
    let extra ← withLocalDeclD `x type fun x => do
      let terms ← if type.isConstOf ``Nat || type.isConstOf ``Int then
          pure #[← mkNumeral type 0, ← mkNumeral type 1, ← mkAdd x x, ← mkMul x x]
        else if type.isAppOf ``List then pure #[← mkAppM ``HAppend.hAppend #[x, x]] else pure #[]
      let built ← (← shapesOf type).filterMapM fun (head, fields) =>
        withLocalDeclsDND (fields.map (`x, ·)) fun xs => split? (mkAppN head xs)
      return (← terms.filterMapM (split? ·)) ++ (if type.isConstOf ``Nat || type.isConstOf ``Int then #[] else built)
    symbols := symbols ++ (extra.map (·.1)).filter (!symbols.contains ·)
  return (symbols.filter fun symbol => !symbol.fn.hasAnyFVar (!outer.contains ·)).take 20

/-- A generalised subterm. Its leaves are the subterms that become variables. -/
inductive Pattern where
  | leaf (original type : Expr)
  | node (symbol : Symbol) (args : Array Pattern)
  deriving Inhabited

partial def Pattern.weight : Pattern → Nat
  | .leaf .. => 0
  | .node _ args => 1 + (args.map weight).sum

/-- The ways to keep at most `room` of a term's symbols, from the top. -/
partial def patterns (e : Expr) (room : Nat) : MetaM (Array Pattern) := do
  let leaf := Pattern.leaf e (← instantiateMVars (← inferType e))
  let some (symbol, args) ← if room == 0 then pure none else split? e | return #[leaf]
  let mut rows : Array (Array Pattern) := #[#[]]
  for arg in args do
    let choices ← patterns arg (room - 1)
    rows := rows.flatMap fun row => (choices.map row.push).filter fun row => (row.map (·.weight)).sum < room
  return #[leaf] ++ rows.map (.node symbol)

structure Term where
  expr : Expr
  type : Expr
  size : Nat
  /-- On each test case. `undefined` where evaluation gave up. -/
  values : Array Expr
  deriving Inhabited

def undefined : Expr := .sort 0

def Term.key (term : Term) : UInt64 := mixHash term.type.hash (hash term.values)

/-- Terms over some variables. Larger ones are built from the first term of each class only. -/
structure Bank where
  bySize : Array (Array Term) := #[#[]]
  classes : Std.HashMap UInt64 (Array Term) := {}
  attempts : Nat := 0

structure Explorer where
  symbols : Array Symbol
  variables : Array Term
  cases : Array (FVarIdMap Expr)
  known : IO.Ref (Std.HashMap (Expr × Nat) Expr)
  banks : IO.Ref (Std.HashMap (Array Expr) Bank)

/-- Runs `k` where there are four variables of each type. -/
def withExplorer (symbols : Array Symbol) (k : Explorer → TestM Unit) : TestM Unit := do
  let types := (symbols.flatMap (·.inputs)).toList.eraseDups.toArray
  let parameters ← (symbols.map (·.fn)).foldlM (fun found fn => variablesOf fn found) #[]
  withLocalDeclsDND (types.flatMap fun type => Array.replicate 4 (`x, type)) fun xs => do
    let all := parameters ++ xs
    let some property ← Property.of (← mkForallFVars all (mkConst ``True)) | return
    let cases ← (Array.range 24).mapM fun number => do
      (all.zip property.binders).foldlM (init := ({} : FVarIdMap Expr)) fun assignment (x, binder) => do
        match binder with
        | .varying _ _ values =>
          -- Past the first few, a pool of numbers soon gets too large to compute with.
          let reach := if values.size > 100 && values[0]!.int?.isSome then 6 else (values.size * 3 + 4) / 5
          return assignment.insert x.fvarId! values[← if number < 8 then skewed reach else below reach]!
        | .fixed _ value => return assignment.insert x.fvarId! value
        | _ => return assignment
    let variables ← xs.mapM fun x => do
      let values ← cases.mapM fun case => return (← value? case x).getD undefined
      return { expr := x, type := ← inferType x, size := 1, values : Term }
    k { symbols, variables, cases, known := ← IO.mkRef {}, banks := ← IO.mkRef {} }

def Explorer.apply (explorer : Explorer) (symbol : Symbol) (args : Array Term) : TestM Term := do
  let values ← explorer.cases.mapIdxM fun number case => do
    if args.any (·.values[number]! == undefined) then return undefined
    let key := (args.foldl (.app · ·.values[number]!) symbol.fn, if symbol.fn.hasFVar then number else 0)
    if let some known := (← explorer.known.get)[key]? then return known
    let value := (← value? case key.1 (steps := 5000) (room := 100)).getD undefined
    explorer.known.modify (·.insert key value)
    return value
  return { expr := symbol.fn.beta (args.map (·.expr)), type := symbol.output, values
           size := 1 + (args.map (·.size)).sum }

/-- With `shared`, leaves that were one subterm become one variable. -/
partial def Explorer.term (explorer : Explorer) (shared : Bool) :
    Pattern → StateT (Array (Expr × Term)) (OptionT TestM) Term
  | .node symbol args => do explorer.apply symbol (← args.mapM (explorer.term shared))
  | .leaf original type => do
    let used ← get
    if let some (_, known) := used.find? (shared && ·.1 == original) then return known
    let some fresh := explorer.variables.find? fun x => x.type == type && !used.any (·.2.expr == x.expr)
      | failure
    set (used.push (original, fresh))
    return fresh

private def Bank.rows (bank : Bank) : List Expr → Nat → Array (Array Term)
  | [], size => if size == 0 then #[#[]] else #[]
  | type :: types, size => (Array.range size).flatMap fun smaller =>
    let firsts := (bank.bySize.getD (smaller + 1) #[]).filter (·.type == type)
    if firsts.isEmpty then #[] else
      (bank.rows types (size - smaller - 1)).flatMap fun rest => firsts.map (#[·] ++ rest)

/-- The terms over these variables, up to a size or until there have been too many. -/
def Explorer.bank (explorer : Explorer) (variables : Array Term) (largest : Nat) : TestM Bank := do
  let key := (variables.map (·.expr)).qsort Expr.quickLt
  let mut bank := (← explorer.banks.get).getD key {}
  for size in [bank.bySize.size : largest + 1] do
    let mut made := if size == 1 then variables else #[]
    for symbol in explorer.symbols do
      for row in bank.rows symbol.inputs.toList (size - 1) do
        checkTime
        if bank.attempts + made.size > 900 then break
        if size ≤ 3 || row.any (·.expr.hasFVar) then made := made.push (← explorer.apply symbol row)
    let mut firsts := #[]
    for term in made do
      if 2 * term.values.count undefined > term.values.size then continue
      let others := bank.classes.getD term.key #[]
      if others.isEmpty then firsts := firsts.push term
      -- Variants of one call must not crowd out the laws that have another function on top.
      if others.size < 8 && others.countP (·.expr.getAppFn == term.expr.getAppFn) < 3 then bank := { bank with classes := bank.classes.insert term.key (others.push term) }
    bank := { bank with bySize := bank.bySize.push firsts, attempts := bank.attempts + made.size }
  explorer.banks.modify (·.insert key bank)
  return bank

/-- `f (h x)` with a function in the place of `h` that only the definitions call. An induction will bring it there. -/
private def withHelpers (helpers : Array Symbol) : Pattern → Array Pattern
  | pattern@(.node outer args) => if pattern.weight != 2 then #[] else args.zipIdx.flatMap fun
    | (.node inner _, index) => (helpers.filter (!inner.isConstructor && ·.output == inner.output)).map fun helper =>
      .node outer (args.set! index (.node helper (helper.inputs.mapIdx fun number type => .leaf (.bvar number) type)))
    | _ => #[]
  | _ => #[]

/-- `offer` says whether it took an equation; if not, the next right side is tried. -/
def Explorer.equations (explorer : Explorer) (subterms : Array Expr) (settled : Array Symbol) (steps : Nat)
    (offer : Claim → TestM Bool) : TestM Unit := do
  let mut lefts : Array (Term × Array Term) := #[]
  let direct := (← subterms.filterMapM (split? ·)).map (·.1)
  let helpers := explorer.symbols.filter fun symbol => !symbol.isConstructor && !direct.contains symbol
  for subterm in subterms do
    let own ← patterns subterm 3
    for pattern in own ++ own.flatMap (withHelpers helpers) do
      let .node symbol _ := pattern | continue
      if symbol.isConstructor || settled.contains symbol then continue
      for shared in [false, true] do
        let some (left, used) ← ((explorer.term shared pattern).run #[]).run | continue
        if !used.isEmpty && used.size ≤ 3 && !lefts.any (·.1.expr == left.expr) then
          lefts := lefts.push (left, used.map (·.2))
  let lastStep := (← stepsTaken) + steps
  for (left, variables) in lefts.insertionSort (fun a b => 2 * a.1.size - a.2.size < 2 * b.1.size - b.2.size) do
    if (← stepsTaken) > lastStep then break
    let bank ← explorer.bank variables (min (left.size + 2) 7)
    for right in bank.classes.getD left.key #[] do
      -- As a rewrite rule, one that only makes the same call larger would never stop.
      if right.expr == left.expr || (right.size > left.size && right.expr.getAppFn == left.expr.getAppFn) then continue
      let conclusion ← mkEq left.expr right.expr
      if ← plausible conclusion <&&> offer { conclusion } then break

private def Explorer.relations (explorer : Explorer) : Array (Symbol × Array Expr) :=
  explorer.symbols.filterMap fun symbol => do
    guard (symbol.output.isConstOf ``Bool && symbol.inputs.size == 2 && symbol.inputs[0]! == symbol.inputs[1]!)
    return (symbol, (explorer.variables.filter (·.type == symbol.inputs[0]!)).map (·.expr))

/-- The comparisons that are equality. One such law replaces all others of the comparison. Stated as
`same a b → a = b`, it would be a rule that `simp` tries on every term. -/
def Explorer.identities (explorer : Explorer) (offer : Claim → TestM Bool) : TestM (Array Symbol) :=
  explorer.relations.filterMapM fun (relation, xs) => do
    let (call, same) := (relation.fn.beta #[xs[0]!, xs[1]!], ← mkEq xs[0]! xs[1]!)
    let holds ← mkEq call (toExpr true)
    unless ← plausible (mkIff holds same) do return none
    let decided ← observing? (m := MetaM) do mkEq call (← mkDecide same)
    discard (offer { conclusion := decided.getD (mkIff holds same) })
    return relation

/-- What one comparison of two values says about another, transitivity and monotony. -/
def Explorer.implications (explorer : Explorer) (settled : Array Symbol) (offer : Claim → TestM Bool) : TestM Unit := do
  let relations := explorer.relations.map (·.1)
  for (relation, xs) in explorer.relations.filter (!settled.contains ·.1) do
    let atom (symbol : Symbol) (a b : Nat) (truth : Bool) := mkEq (symbol.fn.beta #[xs[a]!, xs[b]!]) (toExpr truth)
    let mut claims : Array Claim := #[]
    for next in explorer.symbols do
      if next.isConstructor && next.inputs == #[relation.inputs[0]!] && next.output == next.inputs[0]! then
        for pair in [#[next.fn.beta #[xs[0]!], xs[1]!], #[xs[0]!, next.fn.beta #[xs[1]!]]] do
          claims := claims.push ⟨#[← atom relation 0 1 true], ← mkEq (relation.fn.beta pair) (toExpr true)⟩
    for other in relations.filter (·.inputs == relation.inputs) do
      for (a, b) in if other == relation then [(1, 0)] else [(0, 1), (1, 0)] do
        for (given, follows) in [(false, true), (true, false), (true, true)] do
          claims := claims.push ⟨#[← atom relation 0 1 given], ← atom other a b follows⟩
    claims := claims.push ⟨#[← atom relation 0 1 true, ← atom relation 1 2 true], ← atom relation 0 2 true⟩
    for claim in claims do
      if ← plausible claim.toExpr then discard (offer claim)

end Bestfirst.Explore

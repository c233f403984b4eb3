import Bestfirst.Shared.Formula

/-! Small values of a type, smallest first. They are the same in every run. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst

structure TestState where
  chance : StdGen := mkStdGen 1
  /-- Numbers of the statement. Its edge cases tend to lie beside them. -/
  numerals : Array Nat := #[]
  /-- When testing must end, on the clock of `IO.monoMsNow`. -/
  deadline : Nat
  pools : Std.HashMap Expr (Array Expr) := {}
  shapes : Std.HashMap Expr (Array (Expr × Array Expr)) := {}

abbrev TestM := StateRefT TestState EvalM

/-- The numbers of a statement, and then the characters of the project's definitions under it. -/
def numeralsUnder (statement : Expr) : MetaM (Array Nat) := do
  let env ← getEnv
  let bodies := ((← definitionsIn #[statement]).filter (inProject env)).filterMap fun name =>
    recursiveBody? env name <|> (env.find? name).bind (·.value?)
  let letters := (#[statement] ++ bodies).flatMap fun e => (applications e (closed := false)).filter (·.isAppOfArity ``Char.ofNat 1)
  return (applications statement (closed := false)).filterMap (·.nat?) ++ letters.filterMap (·.appArg!.rawNatLit?)

/-- `none` if the time ran out. -/
def TestM.start (seconds : Float) (action : TestM α) (numerals : Array Nat := #[]) : MetaM (Option α) := do
  let deadline := (← IO.monoMsNow) + (seconds * 1000).toUInt64.toNat
  try (action.run' { numerals, deadline }).run (← Machine.new)
  catch error => if (← IO.monoMsNow) > deadline then return none else throw error

/-- Throws if the request was interrupted, or has used its time. -/
def checkTime : TestM Unit := do
  Core.checkInterrupted
  if (← IO.monoMsNow) > (← get).deadline then throwError "out of time"

def stepsTaken : TestM Nat := do (← readThe Machine).steps.get

def below (bound : Nat) : TestM Nat := modifyGet fun tests =>
  let (n, chance) := randNat tests.chance 0 (bound - 1)
  (n, { tests with chance })

/-- An index whose order of magnitude is uniform, so that small values meet each other often. -/
def skewed (size : Nat) : TestM Nat := do
  let power := Float.pow (size + 1).toFloat ((← below 1000).toFloat / 1000)
  return min (power.toUInt64.toNat - 1) (size - 1)

/-- The constructors whose fields are all data and independent of each other, with those types. -/
def shapesOf (type : Expr) : TestM (Array (Expr × Array Expr)) := do
  if let some known := (← get).shapes[type]? then return known
  let reduced ← whnfD type
  let shapes ← matchConstInduct reduced.getAppFn (fun _ => pure #[]) fun info levels =>
    info.ctors.toArray.filterMapM fun name => do
      let head := mkAppN (.const name levels) (reduced.getAppArgs.take info.numParams)
      forallTelescope (← inferType head) fun fields _ => do
        let types ← fields.mapM (inferType ·)
        if info.numIndices > 0 || types.any (·.hasAnyFVar (fields.contains <| .fvar ·)) then return none
        return if ← types.anyM (isProp ·) then none else some (head, types)
  modify fun tests => { tests with shapes := tests.shapes.insert type shapes }
  return shapes

/-- The number of bits of a machine integer or bit vector, and whether it has a sign. -/
private def width? (type : Expr) : MetaM (Option (Nat × Bool)) := do
  if type.isAppOfArity ``BitVec 1 then return (← (evalNat type.appArg!).run).map (·, false)
  return [8, 16, 32, 64].findSome? fun bits =>
    if type.isConstOf (.mkSimple s!"UInt{bits}") then some (bits, false)
    else if type.isConstOf (.mkSimple s!"Int{bits}") then some (bits, true) else none

/-- Small numbers, those near the statement's, and the edges of a bounded type. -/
private def numbers (type : Expr) : TestM (Option (Array Expr)) := do
  let some name := type.getAppFn.constName? | return none
  let width ← width? type
  unless width.isSome || [``Nat, ``Int, ``Rat, ``Fin, `ZMod].contains name do return none
  let isSigned := name == ``Int || name == ``Rat || width.any (·.2)
  let bound ← if name == ``Fin then (evalNat type.appArg!).run
    else pure (width.map fun (bits, signed) => if signed then 2 ^ (bits - 1) + 1 else 2 ^ bits)
  let edges := (bound.toArray).flatMap fun n => #[n - 1, n - 2, n / 2, n / 2 - 1]
  let near := (← get).numerals.flatMap fun n => #[n, n + 1, n - 1]
  let naturals := (Array.range 3 ++ edges ++ Array.range 9 ++ near.take 24 ++ Array.range 101).toList.eraseDups.toArray
  (naturals.filter fun n => bound.all (n < ·)).flatMapM fun n => do
    let some value ← observing? (mkNumeral type n) | return #[]
    unless n > 0 && isSigned do return #[value]
    let inverse ← if name == ``Rat && 1 < n && n < 5 then pure #[← mkAppM ``HDiv.hDiv #[← mkNumeral type 1, value]] else pure #[]
    return (if bound == some (n + 1) then #[] else #[value]) ++ #[← mkAppM ``Neg.neg #[value]] ++ inverse

/-- A few, with those that the statement's numbers stand for. -/
private def characters : TestM (Array Char) := do
  let named := ((← get).numerals.filter fun n => 32 ≤ n && n < 127).map Char.ofNat
  return (#['a', 'b'] ++ named.take 6 ++ #[' ', '0', 'A']).toList.eraseDups.toArray

private def strings : TestM (Array String) := do
  let all ← characters
  let drawn ← (Array.range 70).mapM fun index => do
    let (first, second) := (all[← below all.size]!, all[← below all.size]!)
    let letters ← (List.range (2 + index / 20)).mapM fun _ => do
      if index % 2 == 0 then return all[← below all.size]! else return if (← below 2) == 0 then first else second
    return String.ofList letters
  return (#[""] ++ all.map String.singleton ++ #["ab", "ba", "aa", "é", "a b"] ++ drawn).toList.eraseDups.toArray

/-- Every value with this many recursive constructors, whose other fields have one of two values. Chance seldom finds
those that repeat a pattern. -/
private partial def regular (type : Expr) (leaves : Expr → TestM (Array Expr)) (size : Nat) : TestM (Array Expr) := do
  (← shapesOf type).flatMapM fun (head, fields) => do
    if fields.count type != min size 1 || fields.any fun field => field != type && type.occurs field then return #[]
    fields.foldlM (init := #[head]) fun heads field => do
      let values ← if field == type then regular type leaves (size - 1) else (·.take 2) <$> leaves field
      return (heads.flatMap fun head => values.map head.app).take 16

mutual

/-- A value with about `size` recursive constructors. -/
private partial def draw (type : Expr) (size depth : Nat) : OptionT TestM Expr := do
  guard (depth < 24)
  if let some known := (← get).pools[type]? then
    guard !known.isEmpty
    return known[← below (min known.size (2 + size))]!
  let shapes ← shapesOf type
  if shapes.isEmpty || type.isConstOf ``Nat || type.isConstOf ``Int then
    let _ ← pool type
    return ← draw type size depth
  let mentions (field : Expr) := (field.find? (· == type)).isSome
  let fitting := shapes.filter fun (_, fields) => fields.any mentions == (size > 0)
  let choices := if fitting.isEmpty then shapes else fitting
  let (head, fields) := choices[← below choices.size]!
  let mut left := size - 1
  let mut value := head
  for h : index in [:fields.size] do
    let field := fields[index]
    let share ← if shapes.size == 1 && fields.size == 1 then pure size
      else if !mentions field then below 4
      else if (fields.extract (index + 1)).any mentions then below (left + 1) else pure left
    if mentions field then left := left - share
    value := .app value (← draw field share (depth + 1))
  return value

private partial def functions (domain range : Expr) : TestM (Array Expr) := do
  let (inputs, outputs) := ((← pool domain).take 3, (← pool range).take 2)
  withLocalDeclD `x domain fun x => do
    let mut bodies := if domain == range then outputs.push x else outputs
    if domain == range && domain.isConstOf ``Nat then
      bodies := bodies ++ #[mkNatAdd x (mkNatLit 1), mkNatMul (mkNatLit 2) x]
    for input in inputs do
      for (a, b) in outputs.zip outputs.reverse do
        bodies := bodies ++ (← observing? (m := MetaM) do mkAppM ``ite #[← mkEq x input, a, b]).toArray
    bodies.mapM (mkLambdaFVars #[x] ·)

/-- The values of a structure whose fields depend on each other, such as a subtype. Its proofs are left out. -/
private partial def constrained (type : Expr) : TestM (Array Expr) := do
  let reduced ← whnfD type
  let .const name levels := reduced.getAppFn | return #[]
  let .inductInfo { ctors := [constructor], numIndices := 0, isRec := false, .. } ← getConstInfo name | return #[]
  let mut values := #[mkAppN (.const constructor levels) reduced.getAppArgs]
  for _ in [:(← getConstInfoCtor constructor).numFields] do
    let rows ← values.mapM fun head => do
      checkTime
      let field := (← whnfD (← inferType head)).bindingDomain!.headBeta
      unless ← isProp field do return ((← pool field).take 40).map head.app
      let holds := (← (← Formula.of pool field).holds? {}) == some true
      return if holds then #[head.app (.app (.const ``lcProof []) field)] else #[]
    -- By diagonals, so that each field soon varies.
    let numbered := rows.zipIdx.flatMap fun (row, first) => row.zipIdx.map fun (value, second) => (first + second, value)
    values := ((numbered.toList.mergeSort (·.1 ≤ ·.1)).take 120).toArray.map (·.2)
  return values

/-- Empty for a type that we cannot make values of. -/
partial def pool (type : Expr) : TestM (Array Expr) := do
  if let some known := (← get).pools[type]? then return known
  checkTime
  let reduced ← whnfR type
  let values ←
    if reduced.isProp then pure #[mkConst ``True, mkConst ``False]
    else if reduced.isArrow then
      modify fun tests => { tests with pools := tests.pools.insert type #[] }
      functions reduced.bindingDomain! reduced.bindingBody!
    else if reduced.isConstOf ``Char then (·.map toExpr) <$> characters
    else if reduced.isConstOf ``String then (·.map toExpr) <$> strings
    else if let some values ← numbers reduced then pure values
    else if (← shapesOf reduced).isEmpty then constrained reduced
    else
      let drawn ← (Array.range 160).filterMapM fun index => (draw reduced (index.sqrt * 3 / 5) 0).run
      let leaves (field : Expr) : TestM _ := return (← get).pools.getD field #[]
      let drawn := drawn ++ (← (Array.range 5).flatMapM (regular reduced leaves))
      pure <| (Std.HashSet.ofArray drawn).toArray.qsort fun a b =>
        a.sizeWithoutSharing < b.sizeWithoutSharing || (a.sizeWithoutSharing == b.sizeWithoutSharing && a.lt b)
  modify fun tests => { tests with pools := tests.pools.insert type values }
  return values

end

end Bestfirst

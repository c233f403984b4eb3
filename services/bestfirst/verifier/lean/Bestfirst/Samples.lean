import Bestfirst.Evaluate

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

private def numbers (type : Expr) : TestM (Option (Array Expr)) := do
  let some name := type.getAppFn.constName? | return none
  unless [``Nat, ``Int, ``Rat, ``Fin, ``BitVec, ``UInt8, ``UInt16, ``UInt32, ``UInt64, `ZMod].contains name do
    return none
  let near := (← get).numerals.flatMap fun n => #[n, n + 1, n - 1]
  let naturals := (Array.range 9 ++ near.take 24 ++ Array.range 101).toList.eraseDups.toArray
  naturals.flatMapM fun n => do
    let some value ← observing? (mkNumeral type n) | return #[]
    unless n > 0 && (name == ``Int || name == ``Rat) do return #[value]
    let inverse ← if name == ``Rat && 1 < n && n < 5 then pure #[← mkAppM ``HDiv.hDiv #[← mkNumeral type 1, value]] else pure #[]
    return #[value, ← mkAppM ``Neg.neg #[value]] ++ inverse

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
    let share ← if !mentions field then below 4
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

/-- Empty for a type that we cannot make values of. -/
partial def pool (type : Expr) : TestM (Array Expr) := do
  if let some known := (← get).pools[type]? then return known
  let reduced ← whnfR type
  let values ←
    if reduced.isProp then pure #[mkConst ``True, mkConst ``False]
    else if reduced.isArrow then
      modify fun tests => { tests with pools := tests.pools.insert type #[] }
      functions reduced.bindingDomain! reduced.bindingBody!
    else if reduced.isConstOf ``Char then pure (#['a', 'b', ' ', '0'].map toExpr)
    else if let some values ← numbers reduced then pure values
    else if (← shapesOf reduced).isEmpty then pure #[]
    else
      let drawn ← (Array.range 160).filterMapM fun index => (draw reduced (index.sqrt * 3 / 5) 0).run
      pure <| (Std.HashSet.ofArray drawn).toArray.qsort fun a b =>
        a.sizeWithoutSharing < b.sizeWithoutSharing || (a.sizeWithoutSharing == b.sizeWithoutSharing && a.lt b)
  modify fun tests => { tests with pools := tests.pools.insert type values }
  return values

end

end Bestfirst

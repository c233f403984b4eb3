import Bestfirst.Shared.Terms

/-!
A lazy evaluator for testing statements on small values.

Unlike the kernel and the compiler it has a budget of steps, runs well-founded definitions as they
were written, and needs no time to get going. Nothing rests on it: Lean checks what it finds.
-/

open Lean Meta

namespace Bestfirst.Evaluate

/-- An index into `Machine.cells`. Proofs and types get a cell too, but nothing forces it. -/
abbrev Lazy := Nat

inductive Value where
  | nat (n : Nat)
  | constructor (name : Name) (fields : Array Lazy)
  | closure (body : Expr) (env : List Lazy)
  | waiting (head : Name) (args : Array Lazy)
  deriving Inhabited

inductive Cell where
  | ready (value : Value)
  | delayed (e : Expr) (env : List Lazy)
  deriving Inhabited

inductive Meaning where
  | definition (body : Expr)
  | constructor (params : Nat) (isData : Array Bool)
  | cases (major : Nat) (constructors : List Name)
  | recursor (info : RecursorVal) (onProof : Bool)
  | primitive (operation : Nat → Nat → Option Value)
  | unknown
  deriving Inhabited

structure Machine where
  meanings : IO.Ref (Std.HashMap Name Meaning)
  cells : IO.Ref (Array Cell)
  /-- The steps taken since the machine was made. -/
  steps : IO.Ref Nat
  assignment : FVarIdMap Expr := {}
  lastStep : Nat := 0

abbrev EvalM := ReaderT Machine MetaM

def Machine.new : IO Machine :=
  return { meanings := ← IO.mkRef {}, cells := ← IO.mkRef #[], steps := ← IO.mkRef 0 }

private def giveUp : EvalM α := throw (.error .missing .nil)

private def primitive? (name : Name) : Option (Nat → Nat → Option Value) :=
  let number (f : Nat → Nat → Nat) := some fun (a b : Nat) =>
    if a.log2 + b.log2 < 50000 then some (Value.nat (f a b)) else none
  let growing (f : Nat → Nat → Nat) := some fun (a b : Nat) =>
    if (a.log2 + 1) * b < 50000 then some (Value.nat (f a b)) else none
  let test (f : Nat → Nat → Bool) := some fun a b =>
    some (Value.constructor (if f a b then ``true else ``false) #[])
  match name with
  | ``Nat.add => number (· + ·) | ``Nat.sub => number (· - ·) | ``Nat.mul => number (· * ·)
  | ``Nat.div => number (· / ·) | ``Nat.mod => number (· % ·) | ``Nat.gcd => number Nat.gcd
  | ``Nat.land => number (· &&& ·) | ``Nat.lor => number (· ||| ·) | ``Nat.xor => number (· ^^^ ·)
  | ``Nat.shiftRight => number (· >>> ·)
  | ``Nat.pow => growing (· ^ ·) | ``Nat.shiftLeft => growing (· <<< ·)
  | ``Nat.beq => test (· == ·) | ``Nat.ble => test (· ≤ ·)
  | _ => none

private def lookUp (name : Name) : MetaM Meaning := do
  let env ← getEnv
  if let some operation := primitive? name then return .primitive operation
  if let some body := recursiveBody? env name then return .definition body
  match env.find? name with
  | some (.defnInfo info) =>
    if isCasesOnRecursor env name then
      let type ← getConstInfoInduct name.getPrefix
      unless type.type.getForallBody.isProp do
        return .cases (type.numParams + 1 + type.numIndices) type.ctors
    return .definition info.value
  | some (.ctorInfo info) =>
    let isData ← forallTelescope info.type fun fields _ => (fields.extract info.numParams).mapM fun field =>
      return !(← isProof field) && !(← isTypeFormer field)
    return .constructor info.numParams isData
  | some (.recInfo info) =>
    return .recursor info (← getConstInfo info.getMajorInduct).type.getForallBody.isProp
  | _ => return if name == ``True || name == ``False then .constructor 0 #[] else .unknown

private def meaning (name : Name) : EvalM Meaning := do
  let meanings := (← read).meanings
  if let some known := (← meanings.get)[name]? then return known
  let found ← lookUp name
  meanings.modify (·.insert name found)
  return found

@[inline] private def store (cell : Cell) : EvalM Lazy := do
  (← read).cells.modifyGet fun cells => (cells.size, cells.push cell)

private def delay (e : Expr) (env : List Lazy) : EvalM Lazy :=
  match e with
  | .bvar index => pure (env.getD index 0)
  | _ => store (.delayed e env)

private def parts : Value → EvalM (Name × Array Lazy)
  | .constructor name fields => pure (name, fields)
  | .nat 0 => pure (``Nat.zero, #[])
  | .nat (n + 1) => return (``Nat.succ, #[← store (.ready (.nat n))])
  | _ => giveUp

mutual

/-- `depth` bounds the native stack. -/
private partial def force (depth : Nat) (lazy : Lazy) : EvalM Value := do
  let cells := (← read).cells
  match (← cells.get)[lazy]! with
  | .ready value => return value
  | .delayed e env =>
    let value ← eval (depth + 1) e env []
    cells.modify (·.set! lazy (.ready value))
    return value

private partial def eval (depth : Nat) (e : Expr) (env args : List Lazy) : EvalM Value := do
  let machine ← read
  if depth > 2500 || (← machine.steps.modifyGet fun n => (n, n + 1)) > machine.lastStep then giveUp
  match e, args with
  | .app f a, _ => eval depth f env ((← delay a env) :: args)
  | .lam _ _ body _, arg :: rest => eval depth body (arg :: env) rest
  | .lam _ _ body _, [] => return .closure body env
  | .letE _ _ value body _, _ => eval depth body ((← delay value env) :: env) args
  | .mdata _ inner, _ => eval depth inner env args
  | .bvar index, _ => apply depth (← force depth (env.getD index 0)) args
  | .const name _, _ => call depth name args
  | .lit (.natVal n), _ => return .nat n
  | .lit (.strVal text), _ =>
    eval depth (.app (.const ``String.ofList []) (toExpr text.toList)) [] args
  | .proj _ index whole, _ =>
    let (_, fields) ← parts (← eval (depth + 1) whole env [])
    apply depth (← force depth (fields.getD index 0)) args
  | .fvar id, _ =>
    let some value := machine.assignment.get? id | giveUp
    eval depth value [] args
  | _, _ => giveUp

private partial def apply (depth : Nat) : Value → List Lazy → EvalM Value
  | value, [] => pure value
  | .closure body env, arg :: rest => eval (depth + 1) body (arg :: env) rest
  | .waiting head first, args => call (depth + 1) head (first.toList ++ args)
  | _, _ => giveUp

private partial def call (depth : Nat) (name : Name) (args : List Lazy) : EvalM Value := do
  let number (lazy : Lazy) : EvalM Nat := do let .nat n ← force depth lazy | giveUp
                                             return n
  let wait : EvalM Value := pure (.waiting name args.toArray)
  match ← meaning name with
  | .definition body => eval (depth + 1) body [] args
  | .unknown => giveUp
  | .primitive operation =>
    let [a, b] := args | wait
    (operation (← number a) (← number b)).elim giveUp pure
  | .constructor params isData =>
    if args.length < params + isData.size then wait
    else if name == ``Nat.zero then return .nat 0
    else if name == ``Nat.succ then return .nat ((← number args.head!) + 1)
    else return .constructor name (args.drop params).toArray
  | .cases major constructors =>
    let target :: minors := args.drop major | wait
    if minors.length < constructors.length then return ← wait
    let (found, fields) ← parts (← force depth target)
    let minor ← force depth (minors.getD (constructors.idxOf found) 0)
    apply depth minor (fields.toList ++ minors.drop constructors.length)
  | .recursor info onProof =>
    let target :: rest := args.drop info.getMajorIdx | wait
    let (found, fields) ← match onProof, info.rules with
      | true, [rule] => pure (rule.ctor, Array.replicate rule.nfields 0)
      | _, _ => parts (← force depth target)
    let some rule := info.rules.find? (·.ctor == found) | giveUp
    eval (depth + 1) rule.rhs [] (args.take info.getFirstIndexIdx ++ fields.toList ++ rest)

end

private partial def readBack (value : Value) : StateRefT Nat EvalM Expr := do
  if (← modifyGet fun room => (room, room - 1)) == 0 then giveUp (α := Unit)
  match value with
  | .nat n => return mkRawNatLit n
  | .constructor name fields =>
    let .constructor params isData ← meaning name | giveUp (α := Expr)
    let fields ← (fields.zip isData).mapM fun (field, wanted) => do
      if wanted then readBack (← force 0 field) else pure (.sort 0)
    return mkAppN (.const name []) (Array.replicate params (.sort 0) ++ fields)
  | _ => giveUp (α := Expr)

/-- The value as constructors and numerals, with types and proofs blanked out, so that equal values
are equal terms. It can be evaluated again. `none` if it is stuck, too costly or too large. -/
def value? (assignment : FVarIdMap Expr) (e : Expr) (steps := 60000) (room := 300) : EvalM (Option Expr) := do
  let machine ← read
  machine.cells.set #[.delayed (.sort 0) []]  -- cell 0 stands for what cannot be forced
  let lastStep := (← machine.steps.get) + steps
  withReader ({ · with assignment, lastStep }) do
    try (readBack (← eval 0 e [] [])).run' room catch _ => return none

end Bestfirst.Evaluate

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
  /-- A string, by the list of its characters. Going through its bytes is slow. -/
  | text (characters : Lazy)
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
  /-- A function on strings, with its definition for those that are no `Value.text`. -/
  | onText (body : Expr)
  /-- A comparison of natural numbers or of integers. -/
  | comparison (holds : Int → Int → Bool)
  /-- The length of a list or an array, which is the second argument. -/
  | length
  /-- An element of one, by the position of that argument. The index follows it. -/
  | element (position : Nat)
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

/-- Functions that every loop calls, and whose definitions take many steps. -/
private def shortcut? : Name → Option Meaning
  | ``Nat.decLt | ``Int.decLt => some (.comparison (· < ·))
  | ``Nat.decLe | ``Int.decLe => some (.comparison (· ≤ ·))
  | ``Nat.decEq | ``Int.decEq => some (.comparison (· == ·))
  | ``List.length | ``Array.size => some .length
  | `Array.get!Internal | `List.get!Internal => some (.element 2)
  | `Array.getInternal => some (.element 1)
  | _ => none

private def textFunctions := [``String.ofList, `String.mk, ``String.toList, `String.data, ``String.length, ``String.append, ``String.push]

private def untyped (name : Name) (blanks : Nat) (arguments : List Expr) :=
  mkAppN (.const name []) (.replicate blanks (.sort 0) ++ arguments.toArray)

/-- A `while` loop, whose own definition does not compute. It takes `β m [Monad m] loop state body`. -/
private def whileBody : Expr :=
  let lambda (body : Expr) := Expr.lam `x (.sort 0) body .default
  let method (name : Name) (superclass : Expr → Expr) (monad : Nat) (blanks : Nat) (arguments : List Expr) :=
    mkAppN (untyped name 1 [superclass (.bvar monad)]) (.replicate blanks (.sort 0) ++ arguments.toArray)
  let again := lambda (untyped ``Lean.Loop.forIn 2 [.bvar 5, .bvar 4, .bvar 0, .bvar 2])
  let stop := lambda (method ``Pure.pure (fun m => untyped ``Applicative.toPure 1 [untyped ``Monad.toApplicative 1 [m]]) 5 1 [.bvar 0])
  let turn := mkApp2 (.bvar 0) (.const ``Unit.unit []) (.bvar 1)
  Nat.repeat lambda 6 (method ``Bind.bind (untyped ``Monad.toBind 1 [·]) 3 2 [turn, lambda (untyped ``ForInStep.casesOn 2 [.bvar 0, stop, again])])

private def lookUp (name : Name) : MetaM Meaning := do
  let env ← getEnv
  if let some operation := primitive? name then return .primitive operation
  if let some found := shortcut? name then return found
  if let some body := recursiveBody? env name then return .definition body
  if name == ``Lean.Loop.forIn then return .definition whileBody
  match env.find? name with
  | some (.defnInfo info) =>
    if textFunctions.contains name then return .onText info.value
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

mutual

private partial def parts (depth : Nat) : Value → EvalM (Name × Array Lazy)
  | .constructor name fields => pure (name, fields)
  | .nat 0 => pure (``Nat.zero, #[])
  | .nat (n + 1) => return (``Nat.succ, #[← store (.ready (.nat n))])
  | .text characters => do
    let .onText body ← meaning ``String.ofList | giveUp
    parts depth (← eval (depth + 1) body [] [characters])
  | _ => giveUp

private partial def integer (depth : Nat) (lazy : Lazy) : EvalM Int := do
  match ← force depth lazy with
  | .nat n => return n
  | .constructor name #[field] => (fun n => if name == ``Int.negSucc then -n - 1 else n) <$> integer depth field
  | _ => giveUp

private partial def elements (depth : Nat) (lazy : Lazy) (found : Array Lazy := #[]) : EvalM (Array Lazy) := do
  let .constructor _ fields ← force depth lazy | giveUp
  match fields with
  | #[list] => elements depth list
  | #[head, tail] => elements depth tail (found.push head)
  | _ => return found

private partial def onText (depth : Nat) (name : Name) (body : Expr) (args : List Lazy) : EvalM Value := do
  let isBinary := name == ``String.append || name == ``String.push
  if args.length < (if isBinary then 2 else 1) then return .waiting name args.toArray
  if name == ``String.ofList || name == `String.mk then return .text args.head!
  let .text characters ← force depth args.head! | eval (depth + 1) body [] args
  let joined (function : Name) (second : Lazy) := Value.text <$> delay (untyped function 1 [.bvar 0, .bvar 1]) [characters, second]
  if name == ``String.push then joined ``List.concat args.getLast!
  else if name == ``String.append then
    let .text more ← force depth args.getLast! | eval (depth + 1) body [] args
    joined ``List.append more
  else if name == ``String.length then eval (depth + 1) (untyped ``List.length 1 [.bvar 0]) [characters] []
  else force depth characters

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
    let (_, fields) ← parts depth (← eval (depth + 1) whole env [])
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
  | .onText body => onText depth name body args
  | .comparison holds =>
    let [a, b] := args | wait
    return .constructor (if holds (← integer depth a) (← integer depth b) then ``Decidable.isTrue else ``Decidable.isFalse) #[0]
  | .length =>
    let [_, list] := args | wait
    return .nat (← elements depth list).size
  | .element position =>
    if args.length < 4 then return ← wait
    let value ← match (← elements depth args[position]!)[← number args[position + 1]!]? with
      | some found => force depth found
      | none => eval (depth + 1) (.proj ``Inhabited 0 (.bvar 0)) [args[1]!] []
    apply depth value (args.drop 4)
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
    let (found, fields) ← parts depth (← force depth target)
    let minor ← force depth (minors.getD (constructors.idxOf found) 0)
    apply depth minor (fields.toList ++ minors.drop constructors.length)
  | .recursor info onProof =>
    let target :: rest := args.drop info.getMajorIdx | wait
    let (found, fields) ← match onProof, info.rules with
      | true, [rule] => pure (rule.ctor, Array.replicate rule.nfields 0)
      | _, _ => parts depth (← force depth target)
    let some rule := info.rules.find? (·.ctor == found) | giveUp
    eval (depth + 1) rule.rhs [] (args.take info.getFirstIndexIdx ++ fields.toList ++ rest)

end

private partial def readBack (value : Value) : StateRefT Nat EvalM Expr := do
  if (← modifyGet fun room => (room, room - 1)) == 0 then giveUp (α := Unit)
  match value with
  | .nat n => return mkRawNatLit n
  | .text characters => return .app (.const ``String.ofList []) (← readBack (← force 0 characters))
  | .constructor name fields =>
    if name.getPrefix == ``String then
      return ← readBack (.text (← delay (.app (.const ``String.toList []) (.bvar 0)) [← store (.ready value)]))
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

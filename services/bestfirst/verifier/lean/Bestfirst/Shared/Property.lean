import Bestfirst.Shared.Samples

/-! Tests a closed statement on small values. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst

inductive Binder where
  /-- A type or an instance. -/
  | fixed (name : Name) (value : Expr)
  | varying (name : Name) (id : FVarId) (values : Array Expr)
  /-- Its type mentions earlier variables, as `Fin n` does. -/
  | dependent (name : Name) (id : FVarId) (type : Expr)
  | hypothesis (id : FVarId) (type : Expr) (formula : Formula)
  deriving Inhabited

/-- What stands for it in the formulas. -/
def Binder.term : Binder → Expr
  | .fixed _ value => value
  | .varying _ id _ | .dependent _ id _ | .hypothesis id .. => .fvar id

structure Property where
  binders : Array Binder
  conclusion : Formula

/-- `none` if a variable has a type that we cannot make values of. -/
partial def Property.of (statement : Expr) (binders : Array Binder := #[]) : TestM (Option Property) := do
  match statement.consumeMData with
  | .letE _ _ value body _ => of (body.instantiate1 value) binders
  | .forallE name type body _ =>
    let fix (value : Expr) := of (body.instantiate1 value) (binders.push (.fixed name value))
    if let .sort level := type.consumeMData then
      if let some lower := (← instantiateLevelMVars level).normalize.dec then
        return ← fix (if lower.isZero then Nat.mkType else .app (.const ``ULift [lower, 0]) Nat.mkType)
    if (← isClass? type).isSome then
      let .some found ← trySynthInstance type | return none
      return ← fix found
    withLocalDeclD name type fun x => do
      let next (binder : Binder) := of (body.instantiate1 x) (binders.push binder)
      if ← isProp type then
        let formula ← Formula.of pool type
        -- One that is about no variable is tested once. It stays a guess, which Lean must confirm.
        let holds ← pure (!type.hasFVar && formula.guesses) <&&> return (← formula.holds? {}) == some true
        return ← next (.hypothesis x.fvarId! type (if holds then .not (.exists x.fvarId! #[] formula) else formula))
      if type.hasFVar then return ← next (.dependent name x.fvarId! type)
      let values ← pool type
      if values.isEmpty then return none
      next (.varying name x.fvarId! values)
  | conclusion => return some { binders, conclusion := ← Formula.of pool conclusion }

def Property.guesses (property : Property) : Bool :=
  property.conclusion.guesses || property.binders.any fun | .hypothesis _ _ formula => formula.guesses | _ => false

private def Formula.equations : Formula → List (Expr × Expr)
  | .equal left right => [(left, right)]
  | .and a b => a.equations ++ b.equations
  | _ => []

private def Property.hasEquations (property : Property) : Bool :=
  property.binders.any fun | .hypothesis _ _ formula => !formula.equations.isEmpty | _ => false

/-- An index into its values for each binder. -/
abbrev Case := Array Nat

def Property.sizes (property : Property) : Array Nat :=
  property.binders.map fun | .varying _ _ values => values.size | .dependent .. => 24 | _ => 1

private local instance : MonadLift Option (OptionT TestM) := ⟨fun found => OptionT.mk (pure found)⟩

/-- A value of the evaluator's as a term of its type. -/
private partial def typed? (type value : Expr) : OptionT TestM Expr := do
  let type ← whnfD type
  if let some n := value.rawNatLit? then return mkNatLit n
  if value.isAppOfArity ``Int.ofNat 1 then return toExpr (Int.ofNat (← value.appArg!.rawNatLit?))
  if value.isAppOfArity ``Int.negSucc 1 then return toExpr (Int.negSucc (← value.appArg!.rawNatLit?))
  if value.isAppOfArity ``String.ofList 1 then return value.appFn!.app (← typed? (.app (.const ``List [0]) (mkConst ``Char)) value.appArg!)
  if type.isConstOf ``Char then return toExpr (Char.ofNat (← (value.find? (·.isRawNatLit)).bind (·.rawNatLit?)))
  let (head, fields) ← (← shapesOf type).find? (·.1.getAppFn.constName? == value.getAppFn.constName?)
  return mkAppN head (← (fields.zip (value.getAppArgs.extract head.getAppNumArgs)).mapM fun (field, part) => typed? field part)

/-- The variables that a pattern has, such as `some (a, b)`, each with its part of a value. -/
private partial def matched (pattern value : Expr) : MetaM (Array (FVarId × Expr)) := do
  if let .fvar id := pattern then return #[(id, value)]
  let some info ← isConstructorApp? pattern | return #[]
  unless value.isAppOfArity info.name pattern.getAppNumArgs do return #[]
  ((pattern.getAppArgs.zip value.getAppArgs).extract info.numParams).flatMapM fun (p, v) => matched p v

/-- Makes an equation hold, if one side is a variable, a variable's field or a pattern. Chance would seldom meet it. -/
private def solved (types : FVarIdMap Expr) (assignment : FVarIdMap Expr) (side other : Expr) : OptionT TestM (FVarIdMap Expr) := do
  let env ← getEnv
  let field := (side.getAppFn.constName?.bind env.getProjectionFnInfo?).filter (!·.fromClass && side.appArg!.isFVar)
  guard (side.isFVar || field.isSome || (← isConstructorApp side))
  if let some info := field then
    let (id, value) := (side.appArg!.fvarId!, ← OptionT.mk (value? assignment other))
    let whole ← (assignment.get? id).filter (·.isAppOf info.ctorName)
    let (_, fields) ← (← shapesOf (← types.get? id))[0]?
    return assignment.insert id (mkAppN whole.getAppFn (whole.getAppArgs.set! (info.numParams + info.i) (← typed? (← fields[info.i]?) value)))
  let unknowns := (collectFVars {} side).fvarIds
  guard (!unknowns.isEmpty && !other.hasAnyFVar unknowns.contains)
  if let .fvar id := side then
    let value ← (do typed? (← types.get? id) (← OptionT.mk (value? assignment other))) <|> pure (substitute assignment other)
    guard !value.hasFVar
    return assignment.insert id value
  (← matched side (← OptionT.mk (value? assignment other))).foldlM (init := assignment) fun all (id, value) => do
    return all.insert id (← typed? (← types.get? id) value)

/-- The values of a case. A hypothesis that fixes a variable gives it its value. -/
def Property.assignment? (property : Property) (case : Case) : TestM (Option (FVarIdMap Expr)) := do
  let mut types : FVarIdMap Expr := {}
  let mut assignment : FVarIdMap Expr := {}
  let mut independent := true
  for binder in property.binders, index in case do
    match binder with
    | .varying _ id values =>
      assignment := assignment.insert id values[index]!
      if property.hasEquations then types := types.insert id (← inferType values[0]!)
    | .dependent _ id type =>
      let type := substitute assignment type
      let values ← if type.hasFVar then pure #[] else pool type
      if values.isEmpty then return none
      (assignment, independent) := (assignment.insert id values[index % values.size]!, false)
    | .hypothesis _ _ formula =>
      for (left, right) in if independent then formula.equations else [] do
        assignment := (← (solved types assignment right left <|> solved types assignment left right).run).getD assignment
    | _ => pure ()
  return assignment

/-- The values of a case, if they meet the hypotheses. -/
def Property.admitted? (property : Property) (case : Case) : TestM (Option (FVarIdMap Expr)) := do
  let some assignment ← property.assignment? case | return none
  for binder in property.binders do
    if let .hypothesis _ _ formula := binder then
      if (← formula.holds? assignment) != some true then return none
  return assignment

/-- Whether the conclusion holds. `none` if a hypothesis does not, or if we cannot tell. -/
private def Property.run (property : Property) (case : Case) : TestM (Option Bool) := do
  (← property.admitted? case).bindM (property.conclusion.holds? ·)

/-- Variables of one size get the same value now and then, since hypotheses often ask for that. -/
def Property.randomCase (property : Property) : TestM Case := do
  let sizes := property.sizes
  sizes.foldlM (init := #[]) fun case size => do
    let earlier ← below (case.size + 1)
    let repeats := earlier < case.size && sizes[earlier]! == size && (← below 4) == 0
    return case.push (← if repeats then pure case[earlier]! else skewed size)

private def Property.shrink (property : Property) (case : Case) : TestM Case :=
  (Array.range case.size ++ Array.range case.size).foldlM (init := case) fun case position => do
    let smaller := (Array.range (min case[position]! 30)).map (case.set! position)
    return (← smaller.findM? fun case => return (← property.run case) == some false).getD case

private def gridCase (sizes : Array Nat) (radius number : Nat) : Case :=
  let digit (state : Case × Nat) (size : Nat) :=
    (state.1.push (state.2 % min size radius), state.2 / min size radius)
  (sizes.foldl digit (#[], number)).1

structure Result where
  counterexample : Option Case := none
  confirmed : Nat := 0

/-- Half of the cases cover a grid of the smallest values. The rest are random. -/
def Property.test (property : Property) (cases : Nat) (steps : Nat) (shrink := false) : TestM Result := do
  let sizes := property.sizes
  let volume (radius : Nat) := sizes.foldl (fun product size => product * min size radius) 1
  let radius := ((List.range 400).takeWhile (volume · ≤ cases / 2)).getLastD 1
  let lastStep := (← stepsTaken) + steps
  let whole := volume radius == volume 1000
  let mut confirmed := 0
  for number in [:if whole then volume radius else cases] do
    checkTime
    if (← stepsTaken) > lastStep then break
    let onGrid := whole || (number % 2 == 0 && number / 2 < volume radius)
    let case ← if onGrid then pure (gridCase sizes radius (if whole then number else number / 2))
      else property.randomCase
    match ← property.run case with
    | some true => confirmed := confirmed + 1
    | some false =>
      let smallest ← if shrink then property.shrink case else pure case
      return { counterexample := smallest }
    | none => pure ()
  return { confirmed }

end Bestfirst

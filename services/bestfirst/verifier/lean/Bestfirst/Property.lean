import Bestfirst.Samples

/-! Tests a closed statement on small values. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst

inductive Formula where
  | equal (left right : Expr)
  /-- A `Bool`, or a proposition that evaluates to `True` or `False`. -/
  | decided (e : Expr)
  | not (a : Formula)
  | and (a b : Formula)
  deriving Inhabited

private def Formula.implies (a b : Formula) : Formula := .not (.and a (.not b))

private partial def Formula.of (p : Expr) : MetaM Formula := do
  match_expr ← instantiateMVars p with
  | Not a => return .not (← of a)
  | And a b => return .and (← of a) (← of b)
  | Or a b => return .implies (.not (← of a)) (← of b)
  | Iff a b => let (a, b) := (← of a, ← of b); return .and (a.implies b) (b.implies a)
  | Ne _ a b => return .not (← of (← mkEq a b))
  | Eq type a b => if type.isProp then of (mkIff a b) else return .equal a b
  | _ =>
    if p.isArrow then
      if ← isProp p.bindingDomain! then return .implies (← of p.bindingDomain!) (← of p.bindingBody!)
    if let .some found ← trySynthInstance (mkApp (.const ``Decidable []) p) then
      return .decided (mkApp2 (.const ``Decidable.decide []) p found)
    match ← unfoldDefinition? p with
    | some unfolded => of unfolded.headBeta
    | none => return .decided p

private def Formula.holds? (assignment : FVarIdMap Expr) : Formula → EvalM (Option Bool)
  | .equal left right => do
    let some left ← value? assignment left | return none
    return (← value? assignment right).map (· == left)
  | .decided e => do
    let some value ← value? assignment e | return none
    return if value.isConstOf ``true || value.isConstOf ``True then some true
      else if value.isConstOf ``false || value.isConstOf ``False then some false else none
  | .not a => return (← a.holds? assignment).map (!·)
  | .and a b => do
    let first ← a.holds? assignment
    if first == some false then return first
    let second ← b.holds? assignment
    return if second == some true then first else second

inductive Binder where
  /-- A type or an instance. -/
  | fixed (name : Name) (value : Expr)
  | varying (name : Name) (id : FVarId) (values : Array Expr)
  | hypothesis (formula : Formula)
  deriving Inhabited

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
      if ← isProp type then
        return ← of (body.instantiate1 x) (binders.push (.hypothesis (← Formula.of type)))
      let values ← if type.hasFVar then pure #[] else pool type
      if values.isEmpty then return none
      of (body.instantiate1 x) (binders.push (.varying name x.fvarId! values))
  | conclusion => return some { binders, conclusion := ← Formula.of conclusion }

/-- An index into its values for each binder. -/
abbrev Case := Array Nat

def Property.sizes (property : Property) : Array Nat :=
  property.binders.map fun | .varying _ _ values => values.size | _ => 1

/-- Whether the conclusion holds. `none` if a hypothesis does not, or if we cannot tell. -/
private def Property.run (property : Property) (case : Case) : EvalM (Option Bool) := do
  let mut assignment : FVarIdMap Expr := {}
  for binder in property.binders, index in case do
    match binder with
    | .varying _ id values => assignment := assignment.insert id values[index]!
    | .hypothesis formula => if (← formula.holds? assignment) != some true then return none
    | .fixed .. => pure ()
  property.conclusion.holds? assignment

/-- Variables of one size get the same value now and then, since hypotheses often ask for that. -/
def Property.randomCase (property : Property) : TestM Case := do
  let sizes := property.sizes
  sizes.foldlM (init := #[]) fun case size => do
    let earlier ← below (case.size + 1)
    let repeats := earlier < case.size && sizes[earlier]! == size && (← below 4) == 0
    return case.push (← if repeats then pure case[earlier]! else skewed size)

private def Property.shrink (property : Property) (case : Case) : EvalM Case :=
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

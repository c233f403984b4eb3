import Bestfirst.Shared.Chain
import Bestfirst.Shared.Evaluate

/-! A proposition in a form that can be evaluated on values. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst

inductive Formula where
  | equal (left right : Expr)
  /-- A `Bool`, or a proposition that evaluates to `True` or `False`. -/
  | decided (e : Expr)
  /-- An inductive predicate, whose constructors are chained. -/
  | derivable (p : Expr)
  /-- Only these values are tried, so "false" is a guess. -/
  | exists (id : FVarId) (values : Array Expr) (body : Formula)
  /-- A `match`. The selector gives a list: the number of the alternative, and the values of its variables. -/
  | cases (selector : Expr) (alternatives : Array (Array FVarId × Formula))
  | not (a : Formula)
  | and (a b : Formula)
  deriving Inhabited

private def Formula.implies (a b : Formula) : Formula := .not (.and a (.not b))

def Formula.guesses : Formula → Bool
  | .exists .. | .cases .. => true
  | .not a => a.guesses
  | .and a b => a.guesses || b.guesses
  | _ => false

private def isDerivable (p : Expr) : MetaM Bool := do
  let env ← getEnv
  let some (.inductInfo info) := (← unfoldHead p).getAppFn.constName?.bind env.find? | return false
  return inProject env info.name

/-- A comparison of numbers, with no search for its instance. -/
private def comparison? (p : Expr) : Option Expr := do
  let #[.const type _, _, a, b] := p.getAppArgs | none
  guard (type == ``Nat || type == ``Int)
  let (decider, a, b) ← match p.getAppFn.constName? with
    | some ``LT.lt => (`decLt, a, b) | some ``GT.gt => (`decLt, b, a)
    | some ``LE.le => (`decLe, a, b) | some ``GE.ge => (`decLe, b, a)
    | _ => none
  return mkApp2 (.const ``Decidable.decide []) p (mkApp2 (.const (type ++ decider) []) a b)

/-- A list for the evaluator only, since it has no types. -/
def untypedList (elements : Array Expr) : Expr :=
  elements.foldr (mkApp3 (.const ``List.cons []) (.sort 0)) (.app (.const ``List.nil []) (.sort 0))

/-- The elements of a list that the evaluator has given. -/
partial def elementsOf (list : Expr) : List Expr :=
  if list.isAppOfArity ``List.cons 3 then list.appFn!.appArg! :: elementsOf list.appArg! else []

/-- `values` gives the values of a type, for quantifiers. If it `enumerates`, they serve for bounded numbers too. -/
partial def Formula.of [Monad m] [MonadLiftT MetaM m] [MonadControlT MetaM m] (values : Expr → m (Array Expr)) (p : Expr)
    (enumerates := false) : m Formula := do
  let of := (Formula.of values · enumerates)
  let run {α} (action : MetaM α) : m α := action
  let p := (← run (instantiateMVars p)).cleanupAnnotations.headBeta
  let «exists» (type : Expr) (body : Expr → Expr) : m Formula := do
    let pool ← if type.hasFVar then pure #[] else values type
    withLocalDeclD `x type fun x => do
      if ← run (isDerivable (body x)) then return .derivable (← run do mkAppM ``Exists #[← mkLambdaFVars #[x] (body x)])
      if pool.isEmpty then return .decided (.sort 0)
      return .exists x.fvarId! pool (← of (body x))
  match_expr p with
  | Not a => return .not (← of a)
  | And a b => return .and (← of a) (← of b)
  | Or a b => return .implies (.not (← of a)) (← of b)
  | Iff a b => let (a, b) := (← of a, ← of b); return .and (a.implies b) (b.implies a)
  | Ne _ a b => return .not (← of (← run (mkEq a b)))
  | Eq type a b => if type.isProp then of (mkIff a b) else return .equal a b
  | _ =>
    if p.isArrow then
      if ← run (isProp p.bindingDomain!) then return .implies (← of p.bindingDomain!) (← of p.bindingBody!)
    if let some test := comparison? p then return .decided test
    let domain := if p.isForall then p.bindingDomain! else if p.isAppOfArity ``Exists 2 then p.getArg! 0 else p
    unless enumerates && domain.isConstOf ``Nat && !(p.find? (·.isConstOf ``GetElem.getElem)).isSome do
      if let .some found ← run (trySynthInstance (mkApp (.const ``Decidable []) p)) then
        return .decided (mkApp2 (.const ``Decidable.decide []) p found)
    -- A hypothesis that the rest depends on, as an index's bound. The evaluator never looks at a proof.
    if p.isForall && (← run (isProp domain)) then
      return .implies (← of domain) (← of (p.bindingBody!.instantiate1 (.app (.const ``lcProof []) domain)))
    if p.isAppOfArity ``Exists 2 && (← run (isProp domain)) then
      return .and (← of domain) (← of (p.appArg!.beta #[.app (.const ``lcProof []) domain]))
    if p.isAppOfArity ``ite 5 then
      let c ← of (p.getArg! 1)
      return .and (c.implies (← of (p.getArg! 3))) (c.not.implies (← of (p.getArg! 4)))
    if p.isAppOfArity ``Exists 2 then return ← «exists» p.appFn!.appArg! (p.appArg!.beta #[·])
    if p.isForall then return .not (← «exists» p.bindingDomain! (mkNot <| p.bindingBody!.instantiate1 ·))
    if let .letE _ _ value body _ := p then return ← of (body.instantiate1 value)
    if p.isAppOfArity ``dite 5 then
      let (c, branch) := (p.getArg! 1, fun (e c : Expr) => e.beta #[.app (.const ``lcProof []) c])
      return ← of (mkAnd (← run (mkArrow c (branch (p.getArg! 3) c))) (← run (mkArrow (mkNot c) (branch (p.getArg! 4) (mkNot c)))))
    if let some matcher ← run (matchMatcherApp? p) then
      let alternatives : Array (Expr × Array FVarId × Formula) ← (matcher.alts.zip matcher.altNumParams).mapIdxM fun number (alternative, count) =>
        lambdaBoundedTelescope alternative count fun xs body => do
          let data ← run (xs.filterM (Bool.not <$> isProof ·))
          return (← run (mkLambdaFVars xs (untypedList (#[mkRawNatLit number] ++ data))), data.map (·.fvarId!), ← of body)
      let selectors : Array Expr := alternatives.map (·.1)
      return .cases { matcher with alts := selectors }.toExpr (alternatives.map (·.2))
    if ← run (isDerivable p) then return .derivable p
    match ← run (unfoldDefinition? p) with
    | some unfolded => of unfolded
    | none => return .decided p

partial def substitute (assignment : FVarIdMap Expr) (e : Expr) : Expr :=
  e.replace fun part => if part.hasFVar then (part.fvarId?.bind assignment.get?).map (substitute assignment) else part

partial def Formula.holds? (assignment : FVarIdMap Expr) : Formula → EvalM (Option Bool)
  | .equal left right => do
    let some left ← value? assignment left | return none
    return (← value? assignment right).map (· == left)
  | .decided e => do
    let some value ← value? assignment e | return none
    return if value.isConstOf ``true || value.isConstOf ``True then some true
      else if value.isConstOf ``false || value.isConstOf ``False then some false else none
  | .derivable p => do
    let p := substitute assignment p
    if p.hasFVar then return none
    (← read).steps.modify (· + 5000)  -- what it costs, in steps of the evaluator
    return match ← Chain.prove p (fuel := 300) with
      | .found _ => some true | .impossible => some false | .unknown => none
  | .exists id values body => do
    let lastStep := (← (← read).steps.get) + 100000
    for value in values do
      let verdict ← body.holds? (assignment.insert id value)
      if verdict != some false then return verdict
      if (← (← read).steps.get) > lastStep then break
    return some false
  | .cases selector alternatives => do
    let some (number :: values) := (← value? assignment selector).map elementsOf | return none
    let some (ids, body) := number.rawNatLit?.bind (alternatives[·]?) | return none
    body.holds? ((ids.zip values.toArray).foldl (fun all (id, value) => all.insert id value) assignment)
  | .not a => return (← a.holds? assignment).map (!·)
  | .and a b => do
    let first ← a.holds? assignment
    if first == some false then return first
    let second ← b.holds? assignment
    return if second == some true then first else second

end Bestfirst

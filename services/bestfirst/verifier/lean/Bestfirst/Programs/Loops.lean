import Bestfirst.Shared.Naming
import Bestfirst.Shared.Property

/-!
Finds the loops under a goal, and sees each as a state with a step.

A loop is a recursive function of the project, a `foldl`, or the `forIn` of a `for` or a `while`.
-/

open Lean Meta

namespace Bestfirst.Programs

/-- The target, and the hypotheses that are no general lemmas. -/
def statementsOf (goal : MVarId) : MetaM (Array Expr) := do
  let facts ← (← visibleLocals).filterM fun decl => isProp decl.type <&&> not <$> isLemma decl
  (#[← goal.getType] ++ facts.map (·.type)).mapM fun e => do zetaReduce (← instantiateMVars e)

private def isOwnCall (e : Expr) : MetaM Bool := do
  let some name := e.getAppFn.constName? | return false
  let env ← getEnv
  pure (inProject env name && (recursiveBody? env name).isSome) <&&> return !(← whnfR (← inferType e)).isForall

/-- The project's functions come first, and of those the inner calls. -/
def callsIn (statements : Array Expr) : MetaM (Array Expr) := do
  let all := (statements.flatMap (applications ·)).toList.eraseDups.toArray
  let own ← all.filterM isOwnCall
  let (outer, inner) := own.partition fun call => own.any fun other => other != call && other.occurs call
  return inner ++ outer ++ all.filter (·.isAppOfArity ``ForIn.forIn 8) ++ all.filter (·.isAppOfArity ``List.foldl 5)

def bodyOf (call : Expr) : MetaM Expr := do
  let .const name levels := call.getAppFn | failure
  let some body := recursiveBody? (← getEnv) name | failure
  return body.instantiateLevelParams (← getConstInfo name).levelParams levels

/-- For each argument, whether some recursive call changes it. -/
def varyingPositions (call : Expr) : MetaM (Array Bool) := do
  lambdaTelescope (← bodyOf call) fun parameters body => do
    let inner := (applications body (closed := false)).filter (·.isAppOf call.getAppFn.constName!)
    return (Array.range call.getAppNumArgs).map fun i => inner.any fun each => i ≥ parameters.size || each.getAppArgs[i]? != parameters[i]?

def varyingArguments (call : Expr) : MetaM (Array Expr) := do
  ((call.getAppArgs.zip (← varyingPositions call)).filter (·.2)).map (·.1) |>.filterM (not <$> isProof ·)

inductive Kind where
  | function | list | range | while
  deriving BEq, ToJson

structure Loop where
  kind : Kind
  /-- The state, and its value at the call. -/
  state : Array Expr
  start : Array Expr
  /-- The same with the proofs that the call takes, in order. -/
  binders : Array Expr := state
  arguments : Array Expr := start
  /-- The call, from any state. -/
  general : Expr
  /-- For the evaluator only, since it has no types. It gives `goOn` of the next state, or anything else at the end. -/
  step : Expr
  /-- The variables whose next values the step gives. -/
  stepped : Array Expr := state
  /-- What the loop may return, in terms of its state. -/
  results : Array Expr := #[]
  /-- The conditions under which it goes on. -/
  conditions : Array Expr := #[]

/-- The loop without a variable of its state that keeps its first value. -/
def Loop.without (loop : Loop) (x start : Expr) : Loop :=
  let put (e : Expr) := e.replaceFVar x start
  let others (variables values : Array Expr) := ((variables.zip values).filter (·.1 != x)).map (·.2)
  { loop with state := loop.state.erase x, start := others loop.state loop.start, binders := loop.binders.erase x
              arguments := others loop.binders loop.arguments, general := put loop.general, step := put loop.step
              results := loop.results.map put, conditions := loop.conditions.map put }

private def blank : Expr := .sort 0
private def untyped (name : Name) (blanks : Nat) (arguments : Array Expr) := mkAppN (.const name []) (.replicate blanks blank ++ arguments)
private def lambda (xs : Array Expr) (body : Expr) := xs.foldr (fun _ inner => Expr.lam `x blank inner .default) (body.abstract xs)
private def withBlank (k : Expr → MetaM α) : MetaM α := do withLocalDeclD (← mkFreshUserName `blank) blank k

private def goOn (state : Array Expr) : Expr := untyped ``PSum.inl 2 #[untypedList state]

def nextState? (value : Expr) : Option (Array Expr) :=
  if value.isAppOfArity ``PSum.inl 3 then some (elementsOf value.appArg!).toArray else none

def withFresh (stem : String) (type : Expr) (k : Expr → MetaM α) : MetaM α := do
  withLocalDeclD (.mkSimple (← (freshName stem).run' [])) type k

/-- The terms that a body can end in, and the conditions on the way to those that go on. -/
private partial def endings (goesOn : Expr → Bool) (e : Expr) (path : Array Expr := #[]) : MetaM (Array Expr × Array Expr) := do
  let e := e.headBeta.consumeMData
  let under (count : Nat) (alternative : Expr) (path : Array Expr) := lambdaBoundedTelescope alternative count fun xs body => do
    let (results, conditions) ← endings goesOn body path
    let isFree (e : Expr) := !xs.any (·.occurs e)
    return (results.filter isFree, conditions.filter isFree)
  let join (all : Array (Array Expr × Array Expr)) := (all.flatMap (·.1), all.flatMap (·.2))
  if let .letE _ _ value body _ := e then return ← endings goesOn (body.instantiate1 value) path
  if e.isAppOfArity ``ite 5 || e.isAppOfArity ``dite 5 then
    let (c, count) := (e.getArg! 1, if e.isAppOf ``dite then 1 else 0)
    return join #[← under count (e.getArg! 3) (path.push c), ← under count (e.getArg! 4) (path.push (mkNot c))]
  if let some matcher ← matchMatcherApp? e then
    return join (← (matcher.alts.zip matcher.altNumParams).mapM fun (alternative, count) => under count alternative path)
  return if goesOn e then (#[], path) else (#[e], #[])

private def ofFunction (call : Expr) (k : Loop → MetaM α) : MetaM α := do
  let varying ← varyingPositions call
  let rec bind (remaining : List (Expr × Bool)) (general : Expr) (bound : Array (Nat × Expr)) : MetaM α := do
    let (argument, varies) :: rest := remaining | finish general bound
    let .forallE binder type _ _ ← whnfD (← inferType general) | failure
    if ← (if ← isProp type then pure (bound.any (·.2.occurs type)) else pure varies) then
      withFresh (← stemOf binder type) type fun x => bind rest (general.app x) (bound.push (general.getAppNumArgs, x))
    else bind rest (general.app argument) bound
  bind (call.getAppArgs.zip varying).toList call.getAppFn #[]
where finish (general : Expr) (bound : Array (Nat × Expr)) : MetaM α := do
  let (body, name, count) := (← bodyOf call, call.getAppFn.constName!, call.getAppNumArgs)
  let data ← bound.filterM (not <$> isProof ·.2)
  let marker := (List.range count).foldl (fun inner _ => .lam `x blank inner .default) (goOn (data.map fun (i, _) => .bvar (count - 1 - i)))
  let step := mkAppN (body.replace fun e => if e.isConstOf name then marker else none) general.getAppArgs
  let (results, conditions) ← endings (fun e => (e.find? (·.isConstOf name)).isSome) (body.beta general.getAppArgs)
  k { kind := .function, state := data.map (·.2), start := data.map (call.getArg! ·.1), binders := bound.map (·.2)
      arguments := bound.map (call.getArg! ·.1), general, step, results, conditions }

private def isPair (type : Expr) := type.isAppOfArity ``Prod 2 || type.isAppOfArity ``MProd 2

/-- One variable for each component of a tuple. `k` gets them, their values in `value`, and their tuple. -/
private partial def withComponents (type value : Expr) (k : Array Expr → Array Expr → Expr → MetaM α) : MetaM α := do
  let type ← whnfR type
  unless isPair type do return ← withFresh "acc" type fun x => k #[x] #[value] x
  let name := type.getAppFn.constName!
  let field (i : Nat) : MetaM Expr := if value.isAppOfArity (name ++ `mk) 4 then pure (value.getArg! (2 + i))
    else mkProjection value (if i == 0 then `fst else `snd)
  withComponents (type.getArg! 0) (← field 0) fun xs values first => do
    withComponents (type.getArg! 1) (← field 1) fun ys more second => do
      k (xs ++ ys) (values ++ more) (← mkAppM (name ++ `mk) #[first, second])

private partial def componentsOf (tuple value : Expr) : Array Expr :=
  if tuple.isFVar then #[value]
  else componentsOf (tuple.getArg! 2) (.proj ``Prod 0 value) ++ componentsOf (tuple.getArg! 3) (.proj ``Prod 1 value)

/-- A fold or a `forIn`. The positions are those of its arguments. -/
private def ofLibrary (call : Expr) (over initial body : Nat) (k : Loop → MetaM α) : MetaM α := do
  let (source, f, isFold) := (call.getArg! over, call.getArg! body, call.isAppOf ``List.foldl)
  withComponents (← inferType (call.getArg! initial)) (call.getArg! initial) fun accumulators values tuple => do
    let turn (x : Expr) (position : Array Expr) : MetaM Expr := withBlank fun new => do
      let next := lambda #[new] (goOn (position ++ componentsOf tuple new))
      return if isFold then next.app (mkApp2 f tuple x) else untyped ``ForInStep.casesOn 2 #[mkApp2 f x tuple, lambda #[new] (mkRawNatLit 0), next]
    let finish (kind : Kind) (position start : Array Expr) (source step : Expr) (conditions : Array Expr := #[]) :=
      k { kind, state := position ++ accumulators, start := start ++ values, step, results := #[tuple], conditions
          general := mkAppN call.getAppFn ((call.getAppArgs.set! over source).set! initial tuple) }
    let conditionsAt (x : Expr) : MetaM (Array Expr) :=
      if isFold then pure #[] else (·.2) <$> endings (fun e => (e.find? (·.isConstOf ``ForInStep.yield)).isSome) (mkApp2 f x tuple)
    let type ← whnfR (← inferType source)
    if type.isConstOf ``Lean.Loop then
      let unit := mkConst ``Unit.unit
      return ← finish .while #[] #[] source (← turn unit #[]) (← conditionsAt unit)
    guard (type.isAppOf ``List)
    if source.isAppOfArity ``List.range' 3 && source.appArg!.nat? == some 1 then
      return ← withFresh "i" Nat.mkType fun i => withFresh "left" Nat.mkType fun left => withBlank fun fewer => do
        let step := untyped ``Nat.casesOn 1 #[left, mkRawNatLit 0, lambda #[fewer] (← turn i #[mkNatAdd i (mkNatLit 1), fewer])]
        finish .range #[i, left] (source.getAppArgs.take 2) (mkApp3 source.getAppFn i left source.appArg!) step (← conditionsAt i)
    withFresh "rest" type fun rest => withBlank fun x => withBlank fun tail => do
      finish .list #[rest] #[source] rest (untyped ``List.casesOn 2 #[rest, mkRawNatLit 0, lambda #[x, tail] (← turn x #[tail])])

def withLoop (call : Expr) (k : Loop → MetaM α) : MetaM α :=
  if call.isAppOf ``List.foldl then ofLibrary call 4 3 2 k
  else if call.isAppOf ``ForIn.forIn then ofLibrary call 5 6 7 k
  else ofFunction call k

/-- A lemma, and how to prove and use it. -/
structure Lemma where
  name : String
  /-- Its binders, the colon and its conclusion. -/
  signature : String
  /-- The tactic that begins its proof. -/
  induction : String
  /-- The tactic that takes one turn of the loop, where the induction does not. -/
  turn : Option String := none
  /-- The tactic that proves the goal from it. -/
  use : Option String := none
  /-- Its induction hypothesis is to rewrite both sides. -/
  rewrites := false
  deriving ToJson

/-- A name for a lemma about a call, in the style of the library's. -/
def lemmaName (call : Expr) (ending : String) : MetaM String := do
  let stem := match call.getAppFn.constName! with
    | ``ForIn.forIn => "loop"
    | name => (privateToUserName name).eraseMacroScopes.getString!
  (freshName s!"{stem}_{ending}").run' []

/-- A bound variable that would hide one of the context's gets another name. -/
private def unshadowed (e : Expr) : MetaM Expr := do
  let lctx ← getLCtx
  let fresh (options : List Name) (name : Name) := (options.find? (!lctx.usesUserName ·)).getD name
  let other (name : Name) := if name.isImplementationDetail then fresh [`s, `state] name
    else if lctx.usesUserName name then fresh [`k, `j, `y, `z] name else name
  Core.transform e (post := fun
    | .forallE name type body info => return .done (.forallE (other name) type body info)
    | .lam name type body info => return .done (.lam (other name) type body info)
    | e => return .done e)

/-- Without `Id.run` before it, Lean cannot tell a loop's monad. -/
private def written (e : Expr) : MetaM String := do
  let hasLoop := (e.find? (·.isConstOf ``Id.run)).isSome
  let change (options : Options) := if hasLoop then pp.fieldNotation.generalized.set (pp.structureInstances.set options false) false else options
  withOptions change (quote (← unshadowed e))

def signatureOf (binders : Array Expr) (facts : Array Expr) (conclusion : Expr) : MetaM String := do
  let names ← (facts.mapM fun _ => freshName "h").run' []
  let bound ← binders.mapM fun x => return s!"({← print x} : {← print (← inferType x)})"
  let assumed ← (names.zip facts).mapM fun (name, fact) => return s!"({name} : {← written fact})"
  return " ".intercalate (bound ++ assumed ++ #[":", ← written conclusion]).toList

def nameList (xs : Array Expr) : MetaM String := return " ".intercalate (← xs.mapM print).toList

end Bestfirst.Programs

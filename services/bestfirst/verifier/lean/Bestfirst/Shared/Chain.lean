import Bestfirst.Shared.Forward

/-!
Backward chaining, as in Prolog: constructors, hypotheses and lemmas are applied until no goal is left.

Witnesses and middle terms stay open until unification finds them. A step costs microseconds here,
against milliseconds in the search, and the result is one proof term.
-/

open Lean Meta

namespace Bestfirst.Chain

structure Rule where
  /-- Of a hypothesis or a part of one. A theorem is instantiated anew at each use. -/
  proof : Expr
  head : Expr

structure Config where
  rules : Array Rule := #[]
  /-- Whether a side condition may be left as a goal. -/
  mayLeave : Expr → MetaM Bool := fun _ => pure false

private structure Progress where
  fuel : Nat
  /-- A branch was given up for want of depth or fuel. -/
  cutOff := false
  /-- A goal was of a kind that chaining cannot decide. -/
  undecided := false

private abbrev ChainM := ReaderT Config (StateRefT Progress MetaM)

private structure Subgoal where
  proof : Expr
  depth : Nat
  above : List Expr := []

/-- Stands for a proof that is written as this text. -/
private def written (text : String) (type : Expr) : Expr :=
  .mdata (MData.empty.setString `text text) (.app (.const ``lcProof []) type)

private def headOf (p : Expr) : MetaM Expr := do
  let head := (← unfoldHead p).getAppFn
  return head.constName?.elim head (.const · [])

/-- One for each way to conclude from it: through `∧`, and at the end through `↔`. -/
partial def rulesOf (proof : Expr) : MetaM (Array Rule) := withoutModifyingMCtx do
  let type ← unfoldHead (← inferType proof)
  if type.isAppOfArity ``And 2 && proof.hasFVar then
    return (← rulesOf (← mkAppM ``And.left #[proof])) ++ (← rulesOf (← mkAppM ``And.right #[proof]))
  let conclusion ← unfoldHead (← Applied.of type).conclusion
  let sides := match conclusion.iff? with
    | some (a, b) => #[a, b]
    | none => if conclusion.isAppOf ``Not || conclusion.isAppOf ``Ne then #[mkConst ``False] else #[]
  let heads ← (sides.push conclusion).mapM headOf
  return (heads.toList.eraseDups.toArray.filter (!·.isMVar)).map ({ proof, head := · })

private def constructors (p : Expr) : MetaM (List Name) := do
  if [``LE.le, ``LT.lt, ``GE.ge, ``GT.gt, ``Eq, ``Iff].any p.isAppOf then return []
  let some (.inductInfo info) := (← whnfD p).getAppFn.constName?.bind (← getEnv).find? | return []
  return info.ctors

/-- Unify a conclusion with a goal. An argument like `?a ++ ?b` has to wait for the premises, and is returned as an equation. -/
private def unify (conclusion goal : Expr) : MetaM (Option (List Expr)) := do
  if ← isDefEq conclusion goal then return some []
  let (conclusion, goal) := (← unfoldHead conclusion, ← unfoldHead goal)
  unless conclusion.getAppFn.constName?.any (fun name => goal.isAppOfArity name conclusion.getAppNumArgs && name != ``Eq) do return none
  let mut later := []
  for pattern in conclusion.getAppArgs, actual in goal.getAppArgs do
    let pattern ← instantiateMVars pattern
    if pattern.isApp && pattern.hasExprMVar && !actual.isFVar && (← constructorApp'? pattern).isNone && !(← isProp pattern) then
      later := (← mkEq pattern actual) :: later
    else unless ← isDefEq pattern actual do return none
  return if later.isEmpty then none else later

/-- A goal can be worked on unless it is all metavariables, or a side condition that still has one. -/
private def isReady (goal : Subgoal) : MetaM Bool := do
  let p ← unfoldHead (← inferType goal.proof)
  if !p.hasExprMVar then return true
  if let some (_, left, right) := p.eq? then
    return !left.hasExprMVar || !right.hasExprMVar || left.isMVar || right.isMVar
  return p.getAppArgs.any (!·.isMVar) && !(← constructors p).isEmpty || (p.getAppFn.constName?.any (inProject (← getEnv)))

private def isDecidedTrue (p : Expr) : MetaM (Option Bool) := do
  if p.hasFVar || p.hasExprMVar then return none
  let some decision ← observing? (mkDecide p) | return none
  let value ← whnfD decision
  return if value.isConstOf ``true then some true else if value.isConstOf ``false then some false else none

/-- Whether the proposition is `¬ q`, and no constructor can give `q`. -/
private def isImpossible (p : Expr) : MetaM Bool := withoutModifyingMCtx do
  unless (p.isAppOf ``Not || p.isAppOf ``Ne) && !p.hasExprMVar do return false
  let (hypothesis, rest) ← (← mkFreshExprMVar (← whnfD p)).mvarId!.intro1
  return (← observing? (rest.cases hypothesis)).any (·.isEmpty)

mutual

/-- Prove the goals, then go on with `k`. If either fails, the metavariables are as they were. -/
private partial def solve (goals : List Subgoal) (k : ChainM Bool) : ChainM Bool := do
  let first :: _ := goals | k
  let goal := (← goals.findM? (isReady ·)).getD first
  let (rest, saved) := (goals.filter (·.proof != goal.proof), ← getMCtx)
  -- Which proof a goal without metavariables gets makes no difference to the others.
  let settled := !(← instantiateMVars (← inferType goal.proof)).hasExprMVar
  if ← if settled then solveOne goal (pure true) <&&> solve rest k else solveOne goal (solve rest k) then return true
  setMCtx saved
  return false

private partial def solveOne (goal : Subgoal) (k : ChainM Bool) : ChainM Bool := do
  Core.checkSystem "chain"
  let stated ← instantiateMVars (← inferType goal.proof)
  let (p, saved) := (← unfoldHead stated, ← getMCtx)
  if goal.above.contains p then return false
  let attempt (action : ChainM Bool) : ChainM Bool := do
    if (← modifyGet fun s => (s.fuel, { s with fuel := s.fuel - 1, cutOff := s.cutOff || s.fuel == 0 })) == 0 then return false
    if ← action then return true
    setMCtx saved
    return false
  let close (proof : Expr) : ChainM Bool := do goal.proof.mvarId!.assign proof; k
  let conclude (applied : Applied) (proof conclusion : Expr) (extra : List Expr) : ChainM Bool := do
    let some later ← unify conclusion stated | return false
    unless ← applied.synthesize do return false
    let premises := (← applied.premises).toList ++ extra
    let pending := (← premises.filterM (not <$> ·.mvarId!.isAssigned)) ++ (← later.mapM fun (equation : Expr) => mkFreshExprMVar equation)
    if !pending.isEmpty && goal.depth == 0 then
      modify ({ · with cutOff := true })
      return false
    goal.proof.mvarId!.assign proof
    solve (pending.map ({ proof := ·, depth := goal.depth - 1, above := p :: goal.above })) k
  let use (rule : Rule) : ChainM Bool := do
    let proof ← if let .const name _ := rule.proof then mkConstWithFreshMVarLevels name else pure rule.proof
    if ← pure (!rule.proof.isConst && p.isForall) <&&> attempt (do isDefEq (← inferType proof) p <&&> close proof) then return true
    let variant (wrap : Expr → Expr → MetaM (Option (Expr × Expr × List Expr))) : ChainM Bool := attempt do
      let applied ← Applied.of (← inferType proof)
      let some (proof, conclusion, extra) ← wrap (mkAppN proof applied.args) (← unfoldHead applied.conclusion) | return false
      conclude applied proof conclusion extra
    let across (forwards : Bool) (proof conclusion : Expr) : MetaM (Option (Expr × Expr × List Expr)) := do
      let some (a, b) := conclusion.iff? | return none
      let premise ← mkFreshExprMVar (if forwards then a else b)
      return some (mkApp4 (mkConst (if forwards then ``Iff.mp else ``Iff.mpr)) a b proof premise, if forwards then b else a, [premise])
    let conclusion ← withoutModifyingMCtx do unfoldHead (← Applied.of (← inferType proof)).conclusion
    if conclusion.isAppOf ``Iff && !p.isAppOf ``Iff then variant (across true) <||> variant (across false)
    else if p.isFalse && !conclusion.isFalse then variant fun proof conclusion => do
      let premise ← mkFreshExprMVar (← whnfD conclusion).bindingDomain!
      return some (.app proof premise, p, [premise])
    else variant (fun proof conclusion => return some (proof, conclusion, [])) <||>
      pure (p.isEq && !rule.proof.isConst) <&&> variant fun proof conclusion => do
        let some (_, a, b) := conclusion.eq? | return none
        return some (← mkEqSymm proof, ← mkEq b a, [])
  let head ← headOf p
  let rules := (← read).rules.filter fun rule => rule.head == head || p.isForall && !rule.proof.isConst
  let (lemmas, hypotheses) := rules.partition (·.proof.isConst)
  let built ← constructors p
  if let some (_, left, right) := p.eq? then
    if ← attempt (isDefEq left right <&&> do close (← mkEqRefl left)) then return true
  if ← hypotheses.anyM use <||> built.anyM (use { proof := .const · [], head }) <||> lemmas.anyM use then return true
  if !built.isEmpty then return false
  if let some verdict ← isDecidedTrue p then return ← pure verdict <&&> attempt (close (written "by decide" p))
  if ← isImpossible p then return ← attempt (close (written "nofun" p))
  modify ({ · with undecided := true })
  let isSide := !goal.above.isEmpty && !goal.above.any (·.getAppFn == p.getAppFn)
  pure (isSide && !stated.hasExprMVar) <&&> (← read).mayLeave stated <&&>
    attempt (close (written "?_" p))

end

inductive Result where
  | found (proof : Expr)
  /-- No constructor gives it, however deep the search. -/
  | impossible
  | unknown

/-- Iterative deepening. `fuel` counts attempts to apply a rule. -/
def prove (p : Expr) (config : Config := {}) (fuel := 1500) : MetaM Result := withoutModifyingMCtx do
  let search : ChainM Result := do
    for depth in [1, 2, 3, 4, 6, 9, 14, 24, 48] do
      modify ({ · with cutOff := false })
      let proof ← mkFreshExprMVar p
      if ← solveOne { proof, depth } (return !(← instantiateMVars proof).hasExprMVar) then return .found (← instantiateMVars proof)
      let progress ← get
      if !progress.cutOff then return if progress.undecided then .unknown else .impossible
      if progress.fuel == 0 then break
    return .unknown
  (search.run config).run' { fuel }

/-- How much of a proof is spelled out. -/
inductive Style where
  /-- `.step _ _ h`, which leaves the most to Lean. -/
  | dotted
  | named
  /-- With every argument that is not a proof. -/
  | explicit
  deriving BEq

partial def write (style : Style) (proof : Expr) : MetaM String := do
  if let .mdata data _ := proof then return data.getString `text
  let argument (e : Expr) : MetaM String := do
    let text ← write style e
    return if text.startsWith "⟨" && text.endsWith "⟩" then text else parenthesize text
  let receiver (e : Expr) : MetaM String := parenthesize <$> write (if style == .dotted then .named else style) e
  let tuple (first : String) (last : Expr) : MetaM String := do
    let text ← write style last
    return if last.isAppOf ``And.intro || last.isAppOf ``Exists.intro then s!"⟨{first}, {text.drop 1}" else s!"⟨{first}, {text}⟩"
  match_expr proof with
  | Eq.refl _ _ => return "rfl"
  | True.intro => return "trivial"
  | And.intro _ _ a b => tuple (← write style a) b
  | Exists.intro _ _ value body =>
    tuple (← if style == .explicit || value.isFVar || value.nat?.isSome then quote value else pure "_") body
  | Eq.symm _ _ _ inner => return s!"{← receiver inner}.symm"
  | Iff.mp _ _ law premise => return s!"{← receiver law}.mp {← argument premise}"
  | Iff.mpr _ _ law premise => return s!"{← receiver law}.mpr {← argument premise}"
  | _ =>
    let (fn, args) := (proof.getAppFn, proof.getAppArgs)
    let (head, given) ← match fn with
      | .const ``And.left _ => pure (s!"{← receiver args[2]!}.1", 3)
      | .const ``And.right _ => pure (s!"{← receiver args[2]!}.2", 3)
      | .const name _ => pure (← if style == .dotted && (← getEnv).isConstructor name then pure s!".{name.getString!}" else printName name, 0)
      | _ => pure (← print fn, 0)
    let mut (type, words) := (← inferType (mkAppN fn (args.take given)), #[head])
    for arg in args.extract given do
      let .forallE name _ body info ← whnfD type | failure
      type := body.instantiate1 arg
      if info.isExplicit then
        words := words.push (← if ← isProof arg then argument arg else if style == .explicit then parenthesize <$> quote arg else pure "_")
      else if style == .explicit && !info.isInstImplicit && !name.hasMacroScopes && !(← isType arg) then
        words := words.push s!"({name} := {← quote arg})"
    return " ".intercalate words.toList

/-- The tactic in each style. The first that Lean accepts is to be taken. -/
def tactics (proof : Expr) (ofFalse := false) : MetaM (Array String) :=
  #[Style.dotted, .named, .explicit].filterMapM fun style => observing? do
    let term ← write style proof
    return s!"{if term.contains "?_" then "refine" else "exact"} {if ofFalse then s!"{parenthesize term}.elim" else term}"

def hypothesisRules : MetaM (Array Rule) := do
  (← (← visibleLocals).reverse.filterM (isProp ·.type)).flatMapM (rulesOf ·.toExpr)

def lemmaRules (laws : Array Laws.Law) : MetaM (Array Rule) :=
  (laws.filter (·.kind != .defining)).flatMapM fun law => do
    let rules ← rulesOf (← mkConstWithFreshMVarLevels law.name)
    return rules.map ({ · with proof := .const law.name [] })

end Bestfirst.Chain

import Bestfirst.Shared.Laws
import Bestfirst.Shared.Naming

/-! What follows in one step from the facts at hand, by a quantified hypothesis or a lemma of the project. -/

open Lean Meta

namespace Bestfirst

/-- A hypothesis or theorem with a metavariable for each of its arguments. -/
structure Applied where
  args : Array Expr := #[]
  infos : Array BinderInfo := #[]
  conclusion : Expr

/-- It goes through the project's definitions, as `apply` does. -/
partial def Applied.of (type : Expr) (before : Applied := { conclusion := type }) : MetaM Applied := do
  let (args, infos, conclusion) ← forallMetaTelescope type
  let applied : Applied := { args := before.args ++ args, infos := before.infos ++ infos, conclusion }
  let unfolded ← unfoldHead conclusion
  if unfolded.isForall then Applied.of unfolded applied else return applied

def Applied.premises (applied : Applied) : MetaM (Array Expr) :=
  (applied.args.zip applied.infos).filterMapM fun (arg, info) => do
    return if !info.isInstImplicit && (← isProof arg) then some arg else none

def Applied.synthesize (applied : Applied) : MetaM Bool :=
  (applied.args.zip applied.infos).allM fun (arg, info) => do
    if !info.isInstImplicit || (← arg.mvarId!.isAssigned) then return true
    let .some found ← trySynthInstance (← inferType arg) | return false
    isDefEq arg found

private structure Fact where
  proof : Expr
  type : Expr
  unfolded : Expr

/-- Calls `k` with each proof of `p` that is `rfl` or a fact, until it returns true. -/
private def withProofs (facts : Array Fact) (p : Expr) (k : Expr → MetaM Bool) : MetaM Bool := do
  let (p, saved) := (← unfoldHead p, ← getMCtx)
  let attempt (fits : MetaM Bool) (proof : MetaM Expr) : MetaM Bool := do
    if ← withReducibleAndInstances fits <&&> (proof >>= k) then return true
    setMCtx saved
    return false
  if let some (_, left, right) := p.eq? then
    if ← attempt (isDefEq left right) (mkEqRefl left) then return true
  facts.anyM fun fact => attempt (isDefEq p fact.unfolded) (pure fact.proof)

/-- Whether the facts say as much already. Without this a step could be taken again and again. -/
private partial def isKnown (facts : Array Fact) (p : Expr) (k : MetaM Bool) : MetaM Bool := do
  if ← withProofs facts p fun _ => k then return true
  match_expr ← unfoldHead p with
  | And a b => isKnown facts a (isKnown facts b k)
  | Or a b => isKnown facts a k <||> isKnown facts b k
  | Exists type body => isKnown facts (body.beta #[← mkFreshExprMVar type]) k
  | _ => return false

private structure Consequence where
  type : Expr
  json : Json

private def mostOfEach := 3

private def derive (facts : Array Fact) (variables : Array Expr) (head : String) (proof : Expr) (found : IO.Ref (Array Consequence)) :
    MetaM Unit := withoutModifyingMCtx do
  let applied ← Applied.of (← inferType proof)
  let premises ← applied.premises
  let (first, attempts) := ((← found.get).size, ← IO.mkRef 0)
  let compound := isCompound (← unfoldHead applied.conclusion)
  if applied.args.isEmpty || (premises.isEmpty && !compound) then return
  let record (guessed : Bool) : MetaM Bool := do
    unless ← applied.synthesize do return false
    let type ← instantiateMVars applied.conclusion
    if ← pure (type.hasExprMVar || (← found.get).any (·.type == type)) <||> withoutModifyingMCtx (isKnown facts type (pure true)) then
      return false
    let args ← ((applied.args.zip applied.infos).filter (·.2.isExplicit)).mapM fun (arg, _) => do
      let arg ← instantiateMVars arg
      if arg.isFVar then print arg else return if arg.isAppOf ``Eq.refl then "rfl" else "_"
    let json := json% { term: $(" ".intercalate (head :: args.toList)), source: $head, is_lemma: $(!proof.isFVar), guessed: $guessed,
                        pattern: $(← if type.eq?.any fun (_, a, b) => a.isFVar && !a.occurs b || b.isFVar && !b.occurs a then pure "rfl" else destructuring type), premises: $(premises.size) }
    found.modify (·.push { type, json })
    return (← found.get).size ≥ first + mostOfEach
  -- What the premises leave open is tried with the variables in scope.
  let rec complete (guessed : Bool) : List (Expr × BinderInfo) → MetaM Bool
    | [] => record guessed
    | (arg, info) :: rest => do
      if !info.isExplicit || !(← instantiateMVars arg).isMVar then return ← complete guessed rest
      variables.anyM fun x => withoutModifyingMCtx <|
        pure (compound && !guessed) <&&> withReducibleAndInstances (isDefEq arg x) <&&> complete true rest
  let rec discharge : List Expr → MetaM Bool
    | [] => complete false (applied.args.zip applied.infos).toList
    | premise :: rest => do
      if (← attempts.modifyGet fun n => (n, n + 1)) > 60 then return true
      withProofs facts (← inferType premise) fun proof => do premise.mvarId!.assign proof; discharge rest
  discard (discharge premises.toList)

def consequences (laws : Array Laws.Law) : MetaM (Array Json) := do
  let (proofs, variables) := (← (← visibleLocals).reverse.mapM fun decl => return (decl, ← isProp decl.type)).partition (·.2)
  let facts ← (proofs.take 16).mapM fun (decl, _) => return { proof := decl.toExpr, type := decl.type, unfolded := ← unfoldHead decl.type : Fact }
  let (variables, found) := (variables.map (·.1.toExpr), ← IO.mkRef #[])
  for fact in facts do
    if fact.unfolded.isForall then derive facts variables (← print fact.proof) fact.proof found
  for law in (laws.filter fun law => law.kind == .other || law.kind == .equation).take 24 do
    if (← found.get).size < 12 then
      derive facts variables (← printName law.name) (← mkConstWithFreshMVarLevels law.name) found
  return (← found.get).map (·.json)

end Bestfirst

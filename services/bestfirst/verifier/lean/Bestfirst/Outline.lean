import Bestfirst.Terms

/-! The structure of a goal, for a policy that does not read Lean. `core/contracts/outline.py` mirrors it. -/

open Lean Elab Meta

namespace Bestfirst

/-- The context with a name that can be typed for each inaccessible variable, and those variables. -/
def exposeNames : MetaM (LocalContext × Array FVarId) := do
  let mut lctx ← getLCtx
  let original := lctx
  let mut hidden := #[]
  for decl in original do
    let shadowed := (original.findFromUserName? decl.userName).any (·.fvarId != decl.fvarId)
    if !decl.isImplementationDetail && (decl.userName.hasMacroScopes || shadowed) then
      let stem := if ← isProof decl.toExpr then
        (if (toString decl.userName.eraseMacroScopes).contains "ih" then `ih else `h)
        else decl.userName.eraseMacroScopes
      lctx := lctx.setUserName decl.fvarId (lctx.getUnusedName stem)
      hidden := hidden.push decl.fvarId
  return (lctx, hidden)

private def headOf (type : Expr) : MetaM String := do
  let type := type.cleanupAnnotations
  if type.isForall then return if type.isArrow then "→" else "∀"
  if type.isLet then return "let"
  return (type.getAppFn.constName?.map toString).getD ""

private def constructorsOf (type : Expr) : MetaM (Array Json) := do
  let some name := (← whnfD type).getAppFn.constName? | return #[]
  let .inductInfo info ← getConstInfo name | return #[]
  if info.numCtors > 16 then return #[]
  info.ctors.toArray.mapM fun constructor => do
    forallTelescope (← getConstInfo constructor).type fun fields _ => do
      let fields ← (fields.extract info.numParams).filterMapM fun field => do
        let decl ← field.fvarId!.getDecl
        unless decl.binderInfo.isExplicit do return none
        return some (json% { name: $(decl.userName.eraseMacroScopes.toString),
                             recursive: $(decl.type.getForallBody.isAppOf name) })
      return json% { name: $(constructor.getString!), fields: $fields }

private def disjuncts : Expr → List Expr
  | .app (.app (.const ``Or _) left) right => left :: disjuncts right
  | e => [e]

/-- The operators that a rule may ask about. -/
private def operators (type : Expr) : List String :=
  let used := type.getUsedConstants
  let kinds := [("division", [``HDiv.hDiv]), ("inverse", [``Inv.inv]), ("less", [``LT.lt]),
                ("cast", [``Nat.cast, ``Int.cast, ``Fin.val, ``Subtype.val])]
  (kinds.filter (·.2.any used.contains)).map (·.1)

/-- Printing costs more than all the rest, so the text is given only where it is `quoted` in tactics. -/
private def statement (type : Expr) (quoted : Bool) : MetaM Json := do
  let (env, type) := (← getEnv, type.cleanupAnnotations)
  let branches (e : Expr) := e.isIte || e.isDIte || e.isAppOfArity ``cond 4 || isMatcherAppCore env e
  let binders ← forallTelescope type fun xs _ => xs.mapM fun x => do
    if ← isProof x then return "h" else return (← x.fvarId!.getUserName).eraseMacroScopes.toString
  let conclusion := type.getForallBody.cleanupAnnotations
  let carrier := if conclusion.getAppNumArgs ≥ 2 then conclusion.getAppArgs[0]! else default
  let subtracts (side : Expr) := (side.find? (·.isConstOf ``HSub.hSub)).isSome
  let isSuccessor (e : Expr) := e.isAppOfArity ``HAdd.hAdd 6 && e.appFn!.appArg!.hasLooseBVars && e.appArg!.nat? == some 1
  let cases := disjuncts type
  return json% { text: $(← if quoted then print type else pure ""), head: $(← headOf type), binders: $binders,
                 conclusion: $(← headOf conclusion), carrier: $(← headOf carrier),
                 branches: $((applications type).any branches), operators: $(operators type),
                 subtracts_left: $(type.eq?.any (subtracts ·.2.1)), subtracts_right: $(type.eq?.any (subtracts ·.2.2)),
                 disjuncts: $(cases.length), lists_values: $(cases.length > 1 && cases.all (·.eq?.any (·.2.1.isFVar))),
                 at_successor: $(type.isForall && (type.find? isSuccessor).isSome) }

/-- The least numeral that a hypothesis keeps the variable below. -/
private def boundOf (x : Expr) (facts : Array Expr) : Option Nat :=
  let bounds := facts.toList.filterMap fun fact =>
    match_expr fact with
    | LT.lt _ _ a b => if a == x then b.nat? else none
    | LE.le _ _ a b => if a == x then b.nat?.map (· + 1) else none
    | _ => none
  (bounds.filter (· < 10 ^ 9)).min?

/-- A number that divides the coefficient of each occurrence of the variable, as 4 does in `(4 * q + 1) ^ 2`. -/
private partial def commonFactor (x e : Expr) : Nat :=
  if e == x then 1 else if !e.containsFVar x.fvarId! then 0 else
    match_expr e with
    | HMul.hMul _ _ _ _ a b =>
      if let some n := a.nat? then n * commonFactor x b
      else if let some n := b.nat? then n * commonFactor x a
      else (commonFactor x a).gcd (commonFactor x b)
    | _ => if e.isApp then e.getAppArgs.foldl (fun found arg => found.gcd (commonFactor x arg)) 0 else 1

/-- The powers of a numeral whose exponent is not one. -/
private def powers (terms facts : Array Expr) : MetaM (Array Json) :=
  terms.toList.eraseDups.toArray.filterMapM fun e => do
    let_expr HPow.hPow type _ _ _ base exponent := e | return none
    let some base := base.nat? | return none
    if exponent.nat?.isSome || base > 10 ^ 9 then return none
    return some (json% { base: $base, exponent: $(← print exponent), carrier: $(← headOf type),
                         in_facts: $(facts.any e.occurs) })

private partial def factors (e : Expr) : Array Expr :=
  match_expr e with
  | HMul.hMul _ _ _ _ a b => factors a ++ factors b
  | _ => #[e]

/-- The products of several unknowns in the facts, with the numeral that one is said to equal. -/
private def products (facts : Array Expr) : MetaM (Array Json) :=
  facts.flatMapM fun fact => (applications fact).filterMapM fun e => do
    let_expr HMul.hMul type _ _ _ _ _ := e | return none
    if (factors e).countP (·.hasFVar) < 2 then return none
    let value := (applications fact).findSome? fun equation => do
      let (_, left, right) ← equation.eq?
      (if left == e then right.nat? else if right == e then left.nat? else none).filter (· < 10 ^ 9)
    return some (json% { text: $(← print e), factors: $(← (factors e).mapM print), value: $value,
                         carrier: $(← headOf type) })

def outline (state : ProofState) (goal : MVarId) (tactics : Array String) : MetaM Json := do
  let hypotheses := ((← visibleLocals).filter state.isInductionHypothesis).map (·.fvarId)
  let (lctx, hidden) ← exposeNames
  withLCtx' lctx do
  let env ← getEnv
  let target ← instantiateMVars (← goal.getType)
  let decls ← visibleLocals
  let tied := (← tiedLocals target).map (·.fvarId)
  let facts ← decls.filterMapM fun decl => do
    -- What is said about other variables matters only as a contradiction.
    let counts := !(← isLemma decl) || !target.hasFVar && !target.isForall
    if counts && (← isProp decl.type) then some <$> instantiateMVars decl.type else pure none
  let definitions ← definitionsIn (#[target] ++ facts)
  let callsIn (e : Expr) := (applications e).filter (·.getAppFn.constName?.any definitions.contains)
  let blockTarget := (← (callsIn target).flatMapM blockedOn) ++ (← discriminants target)
  let blockFacts := (← (facts.flatMap callsIn).flatMapM blockedOn) ++ (← facts.flatMapM discriminants)
  let halfKnown ← ((facts.push target).flatMap callsIn).filterM (·.getAppArgs.anyM (isConstructorApp' ·))
  let pivots := (← halfKnown.flatMapM blockedOn) ++ (← (facts.push target).flatMapM discriminants)
  let all := (#[target] ++ facts).flatMap applications
  let exponents := all.filterMap fun e => if e.isAppOfArity ``HPow.hPow 6 && e.appFn!.appArg!.nat?.isSome then some e.appArg! else none
  let variables ← decls.filterM fun decl => return tied.contains decl.fvarId && !(← isProof decl.toExpr)
  let aboutNumbers ← variables.allM fun decl => return (← instantiateMVars decl.type).isConstOf ``Nat
  let aboutIntegers (type : Expr) := type.isConstOf ``Nat || type.isConstOf ``Int
  let context ← decls.mapM fun decl => do
    let type ← instantiateMVars decl.type
    let kind ← if (← isClass? type).isSome then pure "instance" else if ← isProp type then pure "proof"
      else if type.isSort then pure "type" else pure "data"
    return json% {
      name: $(decl.userName.toString), hidden: $(hidden.contains decl.fvarId), kind: $kind,
      type: $(← statement type (aboutNumbers && kind == "proof")), constructors: $(← constructorsOf type),
      mentions: $((collectFVars {} type).fvarIds.map (lctx.get! · |>.userName.toString)),
      in_target: $(target.containsFVar decl.fvarId), tied: $(tied.contains decl.fvarId),
      induction_hypothesis: $(hypotheses.contains decl.fvarId), is_target: $(type.cleanupAnnotations == target.cleanupAnnotations),
      bound: $(boundOf decl.toExpr facts), in_exponent: $(exponents.any (·.containsFVar decl.fvarId)),
      factor: $(if kind == "data" && aboutIntegers type then min (commonFactor decl.toExpr target) (10 ^ 9) else 1),
      general: $(← isLemma decl), pivot: $(pivots.contains decl.fvarId),
      blocks_target: $(blockTarget.count decl.fvarId), blocks_facts: $(blockFacts.count decl.fvarId) }
  let calls ← ((#[target] ++ facts).flatMap callsIn).toList.eraseDups.filterMapM fun call => do
    let name := call.getAppFn.constName!
    if (← blockedOn call).isEmpty && !isOwn env name || (← inferType call).isForall then return none
    return some (json% { text: $(← print call), recursive: $(← isRecursiveDefinition name),
                         on_variables: $(call.getAppArgs.all fun a => a.isFVar || !a.hasFVar) })
  let numerals := all.filterMap fun e => e.nat?.filter (· < 10 ^ 9)
  let moduli := all.filterMap fun e =>
    if e.isAppOfArity ``HMod.hMod 6 then e.appArg!.nat?.filter (· < 10 ^ 9)
    else if e.isAppOfArity ``Dvd.dvd 4 then e.appFn!.appArg!.nat?.filter (· < 10 ^ 9) else none
  let described ← definitions.mapM fun name => do
    return json% { name: $(← printName name), own: $(isOwn env name),
                   recursive: $(← isRecursiveDefinition name),
                   in_target: $((target.find? (·.isConstOf name)).isSome) }
  return json% {
    locals: $context, target: $(← statement target aboutNumbers), constructors: $(← constructorsOf target),
    definitions: $described, calls: $(calls.take 8), numerals: $(numerals.toList.eraseDups),
    unfolds: $(← unfolds target (definitions.filter (isOwn env))),
    powers: $(← powers all facts), products: $(← products facts),
    moduli: $(moduli.toList.eraseDups), tactics: $(tactics.filter (hasTactic env)) }

end Bestfirst

import Bestfirst.Shared.Forward
import Bestfirst.Outline.Induction
import Bestfirst.Outline.Invariant
import Bestfirst.Outline.Numbers

/-! The structure of a goal, for a policy that does not read Lean. `core/contracts/outline.py` mirrors it. -/

open Lean Elab Meta

namespace Bestfirst

private def disjuncts : Expr → List Expr
  | .app (.app (.const ``Or _) left) right => left :: disjuncts right
  | e => [e]

/-- The operators that a rule may ask about. -/
private def operators (type : Expr) : List String :=
  let used := type.getUsedConstants
  let kinds := [("division", [``HDiv.hDiv]), ("inverse", [``Inv.inv]), ("less", [``LT.lt]),
                ("cast", [``Nat.cast, ``Int.cast, ``Fin.val, ``Subtype.val]), ("size", [``SizeOf.sizeOf]),
                ("sum", [`Finset.sum]), ("product", [`Finset.prod]), ("absolute", [`abs]), ("subtraction", [``HSub.hSub])]
  (kinds.filter (·.2.any used.contains)).map (·.1)

/-- A name for each thing that `intro` would introduce, and what is left. -/
private partial def binders (type : Expr) (k : Array String → Expr → MetaM α) (names : Array String := #[]) : MetaM α := do
  let type ← unfoldHead type
  unless type.isForall do return ← k names type
  forallTelescope type fun xs rest => do
    binders rest k (names ++ (← xs.mapM fun x => do stemOf (← x.fvarId!.getUserName) (← inferType x)))

/-- Printing costs more than all the rest, so the text is given only where it is `quoted` in tactics. -/
private def statement (stated : Expr) (quoted : Bool) : MetaM Json := do
  let env ← getEnv
  let type ← if ← isProp stated then unfoldHead stated else pure stated.cleanupAnnotations
  let branches (e : Expr) := e.isIte || e.isDIte || e.isAppOfArity ``cond 4 || isMatcherAppCore env e
  let (binders, conclusion) ← binders type fun names rest => pure (names, rest)
  let carrier := if conclusion.getAppNumArgs ≥ 2 then conclusion.getAppArgs[0]! else default
  let subtracts (side : Expr) := (side.find? (·.isConstOf ``HSub.hSub)).isSome
  let isSuccessor (e : Expr) := e.isAppOfArity ``HAdd.hAdd 6 && e.appFn!.appArg!.hasLooseBVars && e.appArg!.nat? == some 1
  let cases := disjuncts type
  let sides : List Expr := if type.isEq || type.isHEq then [type.getArg! 1, type.appArg!] else []
  return json% { text: $(← if quoted then print type else pure ""), head: $(← headOf type), binders: $binders,
                 folded: $(type != stated.cleanupAnnotations.headBeta), is_open: $(type.hasExprMVar),
                 in_project: $(conclusion.getAppFn.constName?.all (inProject env)),
                 conclusion: $(← headOf conclusion), carrier: $(← headOf carrier),
                 branches: $((applications type).any branches), operators: $(operators type),
                 subtracts_left: $(type.eq?.any (subtracts ·.2.1)), subtracts_right: $(type.eq?.any (subtracts ·.2.2)),
                 disjuncts: $(cases.length), lists_values: $(cases.length > 1 && cases.all (·.eq?.any (·.2.1.isFVar))),
                 gives_value: $(sides.any (·.consumeMData.isFVar)),
                 at_successor: $(type.isForall && (type.find? isSuccessor).isSome) }

private def describeDefinition (statements : Array Expr) (own : Array Name) (hasLemmas : Name → Bool) (name : Name) : MetaM Json := do
  let env ← getEnv
  let has (e : Expr) := (e.find? (·.isConstOf name)).isSome
  return json% { name: $(← printName name), own: $(own.contains name), in_project: $(inProject env name),
                 recursive: $(← isRecursiveDefinition name), in_target: $(has statements[0]!), direct: $(statements.any has),
                 has_lemmas: $(hasLemmas name), loops: $(← pure (inProject env name) <&&> unfoldsForEver name),
                 reducible: $(← isReducible name) }

private def hasTactic (env : Environment) (keyword : String) : Bool :=
  (Parser.getCategory (Parser.parserExtension.getState env).categories `tactic).any
    (·.tables.leadingTable.contains (.mkSimple keyword))

/-- Only the last hypotheses are examined as derivations, since that runs `cases`. -/
private def mostDerivations := 10

def outline (cache : Laws.Cache) (state : ProofState) (goal : MVarId) (tactics : Array String) : MetaM Json := do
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
  let reachable ← definitionsIn (#[target] ++ facts)
  let definitions ← reachable.filterM (not <$> lacksEquations ·)
  let statements ← Laws.statements goal
  let laws ← Laws.select cache state.scope statements
  let (plainTarget, plainFacts) := (← withoutNotation target, ← facts.mapM withoutNotation)
  let functions ← if plainTarget == target && plainFacts == facts then pure reachable else definitionsIn (plainFacts.push plainTarget)
  let callsIn (e : Expr) := (applications e).filter (·.getAppFn.constName?.any functions.contains)
  let blockedOn (call : Expr) := blockedOn call <|
    (laws.filter fun law => call.isAppOf law.subject && (law.kind == .defining || law.kind == .simplifying)).map (·.name)
  let blockTarget := (← (callsIn plainTarget).flatMapM blockedOn) ++ (← discriminants target)
  let blockFacts := (← (plainFacts.flatMap callsIn).flatMapM blockedOn) ++ (← facts.flatMapM discriminants)
  let halfKnown ← ((plainFacts.push plainTarget).flatMap callsIn).filterM (·.getAppArgs.anyM (isConstructorApp' ·))
  let pivots := (← halfKnown.flatMapM blockedOn) ++ (← (facts.push target).flatMapM discriminants)
  let all := (#[target] ++ facts).flatMap applications
  let exponents := all.filterMap fun e => if e.isAppOfArity ``HPow.hPow 6 && e.appFn!.appArg!.nat?.isSome then some e.appArg! else none
  let variables ← decls.filterM fun decl => return tied.contains decl.fvarId && !(← isProof decl.toExpr)
  let aboutNumbers ← variables.allM fun decl => return (← instantiateMVars decl.type).isConstOf ``Nat
  let aboutIntegers (type : Expr) := type.isConstOf ``Nat || type.isConstOf ``Int
  let recent := (← decls.reverse.filterM (isProp ·.type)).take mostDerivations |>.map (·.fvarId)
  let context ← decls.mapM fun decl => do
    let type ← instantiateMVars decl.type
    let kind ← if (← isClass? type).isSome then pure "instance" else if ← isProp type then pure "proof"
      else if type.isSort then pure "type" else pure "data"
    return json% {
      name: $(decl.userName.toString), hidden: $(hidden.contains decl.fvarId), kind: $kind,
      type: $(← statement type (aboutNumbers && kind == "proof")), constructors: $(← constructorsOf type),
      mentions: $((collectFVars {} type).fvarIds.map (lctx.get! · |>.userName.toString)),
      definitions: $(← (definitions.filter type.getUsedConstants.contains).mapM printName),
      in_target: $(target.containsFVar decl.fvarId), tied: $(tied.contains decl.fvarId),
      induction_hypothesis: $(hypotheses.contains decl.fvarId), is_target: $(type.cleanupAnnotations == target.cleanupAnnotations),
      bound: $(boundOf decl.toExpr facts), in_exponent: $(exponents.any (·.containsFVar decl.fvarId)),
      factor: $(if kind == "data" && aboutIntegers type then min (commonFactor decl.toExpr target) (10 ^ 9) else 1),
      pattern: $(← if kind == "proof" then destructuring type else pure ""),
      derivation: $(← if recent.contains decl.fvarId then derivation goal decl else pure .null),
      family: $(← if kind == "data" && tied.contains decl.fvarId then mutualInduction target decl else pure .null),
      injective: $((← type.eq?.mapM fun (_, a, b) => isConstructorApp a <&&> isConstructorApp b).getD false),
      general: $(← isLemma decl), pivot: $(pivots.contains decl.fvarId),
      blocks_target: $(blockTarget.count decl.fvarId), blocks_facts: $(blockFacts.count decl.fvarId) }
  let calls ← ((#[target] ++ facts).flatMap callsIn).toList.eraseDups.filterMapM fun call => do
    let name := call.getAppFn.constName!
    if !definitions.contains name || (← blockedOn call).isEmpty && !inProject env name || (← inferType call).isForall then return none
    return some (json% { text: $(← print call), recursive: $(← isRecursiveDefinition name),
                         on_variables: $(call.getAppArgs.all fun a => a.isFVar || !a.hasFVar) })
  let numerals := all.filterMap fun e => e.nat?.filter (· < 10 ^ 9)
  let moduli := all.filterMap fun e =>
    if e.isAppOfArity ``HMod.hMod 6 then e.appArg!.nat?.filter (· < 10 ^ 9)
    else if e.isAppOfArity ``Dvd.dvd 4 then e.appFn!.appArg!.nat?.filter (· < 10 ^ 9) else none
  let simpSet ← getSimpTheorems
  let hasLemmas (name : Name) := laws.any fun law => law.subject == name && simpSet.isLemma (.decl law.name)
  let isOpened (name : Name) := isOwn env name || (inProject env name && !hasLemmas name)
  let own := (← definitionsIn (#[target] ++ facts) isOpened).filter isOpened
  let described ← definitions.mapM (describeDefinition (#[target] ++ facts) own hasLemmas)
  let lemmas ← laws.mapM fun law => do
    return json% { name: $(← printName law.name), kind: $(law.kind), grind: $(law.grind), simp: $(simpSet.isLemma (.decl law.name)) }
  let fields ← ((statements.filter (hasProjectInstance env)).flatMap applications).flatMapM fun e =>
    return ((← behindNotation? e).map (·.2.toArray)).getD #[]
  return json% {
    locals: $context, target: $(← statement target aboutNumbers), constructors: $(← constructorsOf target),
    definitions: $described, calls: $(calls.take 8), numerals: $(numerals.toList.eraseDups),
    unfolds: $(← unfolds plainTarget (functions.filter (inProject env))),
    laws: $lemmas, predicates: $(← Laws.predicates statements),
    class_fields: $(← fields.toList.eraseDups.mapM printName), consequences: $(← consequences laws),
    has_loop: $(env.contains `Std.Do.Id.of_wp_run_eq && !(← Invariant.loopsIn target).isEmpty), is_data: $(!(← isProp target)),
    powers: $(← powers all facts), products: $(← products facts), nonlinear: $(← nonlinear all),
    moduli: $(moduli.toList.eraseDups), tactics: $(tactics.filter fun name => name.endsWith "?" || hasTactic env ((name.splitOn " ").headD name)) }

end Bestfirst

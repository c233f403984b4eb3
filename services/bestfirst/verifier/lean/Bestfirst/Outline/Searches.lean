import Bestfirst.Core.Declared
import Bestfirst.Outline.Invariant
import Bestfirst.Steps.Step
import Bestfirst.Outline.Witness

/-!
Steps that search before they act, as `exact?` does. The proof has the tactic that was found.

They are the worker's own, and no file needs to import them.

- `chain?` applies constructors and hypotheses until no goal is left, and `chain_lemmas?` the project's lemmas too.
- `chain_routine?` may leave side conditions that automation proves, and `chain_plausible?` those that pass tests.
- `witness? N` gives witnesses that pass tests, after passing over `N` of them.
- `loop?` runs `mvcgen` with guessed invariants.
- `whichever?` is followed by tactics, one on each line, and runs those of them that work.
-/

open Lean Elab Meta

namespace Bestfirst.Searches

private def names := ["chain?", "chain_lemmas?", "chain_routine?", "chain_plausible?", "witness?", "loop?"]

private def testSeconds := 0.25

/-- Whether tests find no values under which the hypotheses hold and the proposition does not. -/
private def mayHold (p : Expr) : MetaM Bool := do
  let locals ← (← tiedLocals p).filterM fun decl => return !(decl.type.isForall && (← isProp decl.type))
  let variables ← locals.foldlM (fun all decl => variablesOf decl.toExpr all) #[]
  let statement ← instantiateMVars (← mkForallFVars variables p)
  let refuted ← TestM.start (testSeconds / 10) do
    let some property ← Property.of statement | return false
    return (← property.test 30 (steps := 50000)).counterexample.isSome
  return refuted != some true

private def mostSideConditions := 8
private def sideHeartbeats := 600

/-- Whether `simp` with the definitions, and then `grind`, prove a side condition. `known` has the answers so far. -/
private def isRoutine (cache : Laws.Cache) (scope : Scope) (known : IO.Ref (Std.HashMap Expr Bool)) (p : Expr) : MetaM Bool := do
  if let some answer := (← known.get)[p]? then return answer
  if (← known.get).size ≥ mostSideConditions then return false
  let definitions ← (← definitionsIn #[p]).filterM fun name => do
    pure (inProject scope.env name) <&&> not <$> (lacksEquations name <||> unfoldsForEver name)
  let laws := ((← Laws.select cache scope #[p]).filter (·.kind == .defining)).map (·.name)
  let tactic := s!"(try simp [{", ".intercalate (← (laws ++ definitions).mapM printName).toList}]) <;> grind"
  let attempt : MetaM Bool := withoutModifyingState <| withCurrHeartbeats <|
    withTheReader Core.Context ({ · with maxHeartbeats := sideHeartbeats * 1000 }) do
      return (← (runTactic [(← mkFreshExprSyntheticOpaqueMVar p).mvarId!] tactic).run').isEmpty
  let answer ← tryCatchRuntimeEx attempt fun _ => pure false
  known.modify (·.insert p answer)
  return answer

private def chain (goal : MVarId) (laws : Array Laws.Law) (mayLeave : Option (Expr → MetaM Bool) := none) : MetaM (Array String) := do
  let rules := (← Chain.hypothesisRules) ++ (← Chain.lemmaRules laws)
  let target ← unfoldHead (← goal.getType)
  -- Many lemmas fit an equation or an inequality, and few chains lead to one.
  let isLogical := isCompound target || target.getAppFn.constName?.all (inProject (← getEnv))
  let config : Chain.Config := { rules, mayLeave := mayLeave.getD fun _ => pure false }
  if let .found proof ← Chain.prove (← instantiateMVars (← goal.getType)) config (fuel := if isLogical then 1000 else 120) then
    return ← Chain.tactics proof
  if mayLeave.isNone && !target.isFalse then
    if let .found proof ← Chain.prove (mkConst ``False) config (fuel := 60) then return ← Chain.tactics proof (ofFalse := true)
  return #[]

private def witness (goal : MVarId) (skip : Nat) : MetaM (Array String) := do
  Witness.withUnknowns (← instantiateMVars (← goal.getType)) fun unknowns claim => do
    if unknowns.isEmpty then return #[]
    let some values := (← Witness.search unknowns claim (skip + 1) testSeconds)[skip]? | return #[]
    let texts ← [print, quote].mapM (values.mapM ·)
    return texts.toArray.map fun texts => s!"refine ⟨{", ".intercalate texts.toList}, ?_⟩"

/-- `mvcgen` on a function that is a `do` block, with an invariant for each of its loops. -/
private def loop (goal : MVarId) : TermElabM (Array String) := do
  let some call := (← Invariant.loopsIn (← instantiateMVars (← goal.getType)))[0]? | return #[]
  let (equation, result) ← (do return (← freshName "h", ← freshName "result") : NamingM _).run' []
  let warning := if Lean.version.minor < 35 then `mvcgen.warning else `linter.deprecated.syntax
  let opened := (← getOpenDecls).any (· matches .simple `Std.Do _)
  let start := s!"generalize {equation} : {← quote call} = {result}\napply {← printName `Std.Do.Id.of_wp_run_eq} {equation}\n" ++
    (if opened then "" else "open Std.Do in\n") ++
    (if (← getOptions).get warning true then s!"set_option {warning} false in\n" else "") ++ "mvcgen"
  let goals ← runTactic [goal] start
  let invariants ← (← goals.filterM (Invariant.isInvariant <$> ·.getType)).mapM fun invariant => do
    let some text ← goals.findSomeM? (Invariant.guess? (.mvar invariant) ·) | failure
    return s!"\n· {text}"
  let whole := s!"{start} invariants{String.join invariants}"
  return #[s!"{whole}\nwith grind", whole]

private def suggestions (cache : Laws.Cache) (state : ProofState) (name : String) (skip : Nat) : TermElabM (Array String) := do
  let goal := state.goals.head!
  let laws : MetaM _ := do Laws.select cache state.scope (← Laws.statements goal)
  if name == "loop?" then return ← loop goal
  withAllNames do
    match name with
    | "chain?" => chain goal #[]
    | "chain_lemmas?" => chain goal (← laws)
    | "chain_routine?" => chain goal (← laws) (isRoutine cache state.scope (← IO.mkRef {}))
    | "chain_plausible?" => chain goal (← laws) mayHold
    | _ => witness goal skip

/-- Whether the step has only added a fact that the context had. -/
private def repeatsFact (before after : ProofState) : MetaM Bool := do
  let (old :: _, new :: _) := (before.goals, after.goals) | return false
  let (known, lctx) := ((← old.getDecl).lctx, (← new.getDecl).lctx)
  let some last := lctx.lastDecl.filter (!known.contains ·.fvarId) | return false
  let fact ← instantiateMVars last.type
  pure (lctx.numIndices == known.numIndices + 1) <&&> known.anyM fun decl => return (← instantiateMVars decl.type) == fact

private def whichever (state : ProofState) (limits : Limits) (tactics : List String) : BaseIO (Except Exception (ProofState × String)) := do
  let mut (reached, kept) := (state, [])
  for tactic in tactics do
    if let .ok (next, _) ← Bestfirst.step reached limits tactic then
      if (← next.run limits (repeatsFact reached next)) matches .ok true then continue
      (reached, kept) := (next, kept ++ [tactic])
      if next.goals.isEmpty then break
  return if kept.isEmpty then .error (.error .missing "none of the tactics works") else .ok (reached, "\n".intercalate kept)

/-- As `Bestfirst.step`, for any tactic. -/
def step (cache : Laws.Cache) (state : ProofState) (limits : Limits) (tactic : String) :
    BaseIO (Except Exception (ProofState × String)) := ExceptT.run do
  if let "whichever?" :: tactics := tactic.splitOn "\n" then return ← ExceptT.mk (whichever state limits tactics)
  let name :: rest := tactic.splitOn " " | Bestfirst.step state limits tactic
  unless names.contains name do return ← Bestfirst.step state limits tactic
  for found in ← ExceptT.mk (state.run limits (suggestions cache state name ((rest.head?.bind (·.toNat?)).getD 0))) do
    if let some result ← (Except.toOption <$> Bestfirst.step state limits found : BaseIO _) then return result
  throw (.error .missing m!"`{name}` found nothing")

/-- Terms for the `sorry` at this position, which stands for data inside a proof. The goal is one that mentions it. -/
def valuesFor (position : Position) (goal : MVarId) : MetaM (Array String) := do
  let mut sorries := #[]
  for statement in ← Laws.statements goal do
    sorries := sorries ++ (← sorriesIn statement).filter fun (e, _) => !sorries.any (·.1 == e)
  let data ← sorries.filterM (not <$> isProof ·.1)
  let some index := data.findIdx? (·.2 == position) | return #[]
  if let some invariant ← Invariant.guess? data[index]!.1 goal then return #[invariant]
  withLocalDeclsDND (← data.mapM fun (e, _) => return (`w, ← inferType e)) fun unknowns => do
    let claim := (← instantiateMVars (← goal.getType)).replace fun e => (data.findIdx? (·.1 == e)).map (unknowns[·]!)
    if claim.hasSorry then return #[]
    (← Witness.search unknowns claim 4 testSeconds).mapM (print ·[index]!)

/-- Terms of the type that a goal asks for, untested. -/
def valuesOf (goal : MVarId) : MetaM (Array String) := do
  let type ← instantiateMVars (← goal.getType)
  let small ← if type.hasFVar then pure none else TestM.start testSeconds (pool type)
  (((← Witness.termsInScope type (← Laws.statements goal)).take 6) ++ (small.getD #[]).take 3).mapM print

end Bestfirst.Searches

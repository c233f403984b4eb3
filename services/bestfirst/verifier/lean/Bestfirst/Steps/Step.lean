import Bestfirst.Core.Axioms
import Bestfirst.Core.Code
import Bestfirst.File.Skip

/-! Runs one tactic on a proof state, and refuses at once what the final check would refuse. -/

open Lean Elab Meta

namespace Bestfirst

private structure Audit where
  seen : Std.HashSet Expr := {}
  unassigned : Bool := false
  /-- The constants that rest on no theorem to avoid. -/
  clear : NameSet := {}

/-- The axiom for which a step was refused, if that was the reason. -/
def refusedAxiom? : Exception → Option Name
  | .error ref (.tagged `bestfirst.axiom _) => ref.getId
  | _ => none

/-- Whether the goals have this term in them already, as when they speak of an earlier hole's proof. -/
private def occursIn (goals : List MVarId) (e : Expr) : MetaM Bool :=
  goals.anyM fun goal => do
    let decl ← goal.getDecl
    let terms := decl.lctx.foldl (fun terms entry => entry.type :: entry.value?.toList ++ terms) [decl.type]
    terms.anyM fun term => return e.occurs (← instantiateMVars term)

/-- Walk the term that a step built, through its metavariables and auxiliary declarations. -/
private partial def audit (state : ProofState) (allowed : Array String) (lctx : LocalContext) (e : Expr) :
    StateRefT Audit MetaM Unit := do
  if ← modifyGet fun s => let (old, seen) := s.seen.containsThenInsert e; (old, { s with seen }) then
    return
  let (scope, visit) := (state.scope, audit state allowed lctx)
  match e with
  | .app f a => unless ← pure (e.isAppOfArity ``sorryAx 3) <&&> occursIn state.goals a do visit f; visit a
  | .lam _ type body _ | .forallE _ type body _ => visit type; visit body
  | .letE _ type value body _ => visit type; visit value; visit body
  | .mdata _ e | .proj _ _ e => visit e
  | .fvar id =>
    if (lctx.find? id).any (·.isAuxDecl) then
      throwError "the step uses the declaration that is being proved"
  | .mvar id =>
    if let some value ← getExprMVarAssignment? id then visit value
    else if let some delayed ← getDelayedMVarAssignment? id then visit (.mvar delayed.mvarIdPending)
    else if (scope.mctx.findDecl? id).isNone then modify ({ · with unassigned := true })
  | .const name _ =>
    if name == ``sorryAx then
      throwError "the step uses `sorry`"
    unless scope.env.contains name do
      if let some value := (← getConstInfo name).value? (allowOpaque := true) then
        return ← visit value
    let (avoided, clear) := (avoidedUnder? (← getEnv) scope.avoid name).run (← get).clear |>.run
    if let some avoided := avoided then
      throwError "the step rests on `{avoided}`, which is false"
    modify ({ · with clear })
    for used in ← collectAxioms name do
      -- An earlier `sorry` may yet be filled. The final check says whether it was.
      let assumed := used == skippedProof && !(← getConstInfo name).isUnsafe
      unless used == ``sorryAx || assumed || permitsAxiom allowed (← getEnv) used do
        let name := if axiomKind (← getEnv) used == .native then `native else privateToUserName used
        throw <| .error (mkIdent name) <| .tagged `bestfirst.axiom
          m!"the step rests on the axiom `{privateToUserName used}` (allow_axioms)"
  | _ => pure ()

/-- Run a tactic block. Errors that Lean only logs, as for `simp [missing]`, are thrown. -/
def runTactic (goals : List MVarId) (tactic : String) (ownCode : Option (Array String) := none) : TermElabM (List MVarId) := do
  let stx ← parseAll Parser.Tactic.tacticSeq.fn tactic
  if let some own := ownCode then
    if let some code := (generatedCode (← getEnv) tactic own stx)[0]? then
      throwError codeRefusal code
  let remaining ← Term.withSynthesize <| Tactic.run goals.head! do
    Tactic.setGoals goals
    Tactic.withoutRecover (Tactic.evalTactic stx)
  if let some message := (← Core.getMessageLog).toList.find? (·.severity == .error) then
    throw (.error .missing message.data)
  remaining.filterM (not <$> ·.isAssigned)

def inductionHypothesesAfter (state : ProofState) (tactic : String) (goals : List MVarId) :
    MetaM (Array (FVarId × Name)) := do
  let inducts := tactic.contains "induction"
  if !inducts && state.inductionHypotheses.isEmpty then return #[]
  let (before, motive) := (← getLCtx, ← instantiateMVars (← state.goals.head!.getType))
  goals.toArray.flatMapM fun goal => goal.withContext do
    ((← getLCtx).decls.toArray.filterMap id).filterMapM fun decl => do
      let isNew := pure (inducts && !before.usesUserName decl.userName) <&&> restatesMotive motive decl
      return if ← pure (state.isInductionHypothesis decl) <||> isNew then some (decl.fvarId, decl.userName) else none

private def auditedStep (state : ProofState) (limits : Limits) (tactic : String) : TermElabM ProofState := do
  let goals ← runTactic state.goals tactic limits.ownCode
  let lctx ← getLCtx
  let (_, found) ← (state.goals.forM fun goal => audit state limits.axioms lctx (.mvar goal)).run {}
  if goals.isEmpty && found.unassigned then
    throwError "the proof still contains a metavariable"
  return { ← state.advance goals with inductionHypotheses := ← inductionHypothesesAfter state tactic goals }

/-- The tactic with each `exact?` or its kin replaced by its first suggestion, if it made any. -/
private def withSuggestions (tactic : String) : TermElabM (Option String) := do
  let edits := suggestedEdits (← getInfoTrees) (← getFileMap)
  let mut text := ""
  let mut position : Pos := 0
  for (start, stop, replacement) in edits.insertionSort (·.1 < ·.1) do
    if position ≤ start then
      text := text ++ slice tactic position start ++ replacement
      position := stop
  return if edits.isEmpty then none else text ++ sliceFrom tactic position

/-- The state after a tactic, and the tactic as it should be written down. -/
def step (state : ProofState) (limits : Limits) (tactic : String) :
    BaseIO (Except Exception (ProofState × String)) := do
  let searches := (tactic.replace "?_" "").contains '?'
  let first ← state.run limits (text := tactic) do
    enableInfoTree searches
    return (← withSaveInfoContext (auditedStep state limits tactic), ← withSuggestions tactic)
  match first with
  | .error error => return .error error
  | .ok (next, none) => return .ok (next, tactic)
  | .ok (_, some found) => state.run limits (text := found) do return (← auditedStep state limits found, found)

/-- Cut the goals into the shortest runs that share no metavariable. Their order is kept. -/
def independentParts (goals : List MVarId) : MetaM (Array (List MVarId)) := do
  if goals.length < 2 then
    return if goals.isEmpty then #[] else #[goals]
  let mut parts : Array (List MVarId × Std.HashSet MVarId) := #[]
  for goal in goals do
    let mentioned := (← goal.getMVarDependencies).insert goal
    let first := (parts.findIdx? fun (_, used) => used.any mentioned.contains).getD parts.size
    let merged := (parts.extract first).foldr (init := ([goal], mentioned))
      fun (goals, used) (later, all) => (goals ++ later, all.insertMany used)
    parts := (parts.take first).push merged
  return parts.map (·.1)

end Bestfirst

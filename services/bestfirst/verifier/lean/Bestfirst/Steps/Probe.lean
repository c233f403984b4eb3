import Bestfirst.File.Broken
import Bestfirst.Steps.Step

/-!
Runs a whole proof on a state, going on after errors as an editor does.

It tells the proof's structure, its errors, and the goal of each `sorry` tactic. Those goals are
states of their own. `core/contracts/probe.py` mirrors the reply.
-/

open Lean Elab Meta

namespace Bestfirst.Probe

/-- Begins a step of a recipe that leads to a `sorry` of the proof after it. -/
def mark := "probe?\n"

structure Fault where
  start : Pos
  stop : Pos
  message : String
  isError : Bool := true

structure Result where
  stx : Syntax := .missing
  faults : Array Fault
  terms : Array Syntax := #[]
  gaps : Array (Syntax × ProofState) := #[]

private def parser : Parser.Parser := Parser.Term.matchAlts <|> Parser.termParser

private def elaborate (goal : MVarId) (stx : Syntax) : TermElabM Unit :=
  withRef stx <| withReader ({ · with errToSorry := true }) <| withSaveInfoContext do
    let work : TermElabM Unit := do
      let term ← if stx.isOfKind ``Parser.Term.matchAlts then liftMacroM (Term.expandMatchAltsIntoMatch stx stx) else pure stx
      let value ← Term.elabTermEnsuringType term (← goal.getType)
      Term.synthesizeSyntheticMVarsNoPostponing
      let value ← instantiateMVars value
      if !(← MonadLog.hasErrors) && !(← Term.logUnassignedUsingErrorInfos (← getMVars value)) && (value.hasSyntheticSorry || value.hasExprMVar) then
        logError "the proof is incomplete"
    tryCatchRuntimeEx work logException

private def gapsIn (state : ProofState) (text : String) (trees : Array InfoTree) : MetaM (Array (Syntax × ProofState)) := do
  let visits := trees.flatMap fun tree => tree.foldInfo (init := #[]) fun _ info found =>
    match info with
    | .ofTacticInfo { stx, goalsBefore := goal :: _, mctxBefore, .. } =>
      if isSorry stx && isOriginal stx then found.push (stx, goal, mctxBefore) else found
    | _ => found
  visits.mapM fun (stx, goal, mctx) => withMCtx mctx do
    let gap := { ← state.advance [goal] with inductionHypotheses := ← inductionHypothesesAfter state text [goal] }
    return (stx, ← gap.narrow [goal])

def run (state : ProofState) (limits : Limits) (text : String) : IO Result := do
  let result ← state.run limits (text := text) do
    match ← parseAt (Parser.andthenFn parser.fn Parser.eoiFn) text with
    | .error (place, message) => return { faults := #[{ start := place, stop := place, message }] }
    | .ok (stx, _) =>
      let env ← getEnv
      let code := (limits.ownCode.map (generatedCode env text · stx)).getD #[]
      unless code.isEmpty do
        return { stx, faults := code.map fun node => { start := node.getPos?.getD 0, stop := node.getTailPos?.getD 0, message := codeRefusal node } }
      enableInfoTree true
      elaborate state.goals.head! stx
      withTheReader Core.Context ({ · with maxHeartbeats := 0 }) do
        let (map, trees) := (← getFileMap, (← getInfoTrees).toArray)
        let logged ← ((← Core.getMessageLog).toArray.filter (·.severity != .information)).mapM fun message => do
          return { start := map.ofPosition message.pos, stop := map.ofPosition (message.endPos.getD message.pos)
                   message := ← message.data.toString, isError := message.severity == .error }
        let faults := logged ++ (nodesOf givesUp stx).map fun step =>
          { start := step.getPos?.getD 0, stop := step[0].getTailPos?.getD 0, message := s!"`{step[0].getAtomVal}` gives up the proof" : Fault }
        let gaps ← gapsIn state text trees
        let places := (faults.filter (·.isError)).map (·.start) ++ gaps.filterMap (·.1.getPos?)
        return { stx, faults, gaps, terms := ← proofTerms trees places }
  match result with
  | .ok found => return found
  | .error error => throw <| .userError (← error.toMessageData.toString)

/-- Each sequence of tactics, with the syntax that it belongs to: a `by`, a bullet or a case. -/
private partial def blocksIn (owner stx : Syntax) : Array (Syntax × Array Syntax) :=
  if stx.isQuot then #[] else if stx.isOfKind choiceKind then blocksIn owner stx[0] else
    let own := if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then #[(owner, stx[0].getSepArgs)]
      else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then #[(owner, stx[1].getSepArgs)] else #[]
    let wraps := stx.isOfKind nullKind || stx.isOfKind ``Parser.Tactic.tacticSeq
    own ++ stx.getArgs.flatMap (blocksIn (if wraps then owner else stx))

/-- Places are counted in characters. -/
def describe (text : String) (result : Result) (limits : Limits) : IO Json := do
  let (table, length) := text.foldl (fun (table, count) (c : Char) => (table ++ .replicate c.utf8Size count, count + 1)) ((#[] : Array Nat), 0)
  let range (start stop : Pos) := toJson #[table.getD start.byteIdx length, table.getD stop.byteIdx length]
  let span (stx : Syntax) := range (stx.getPos?.getD 0) (stx.getTailPos?.getD 0)
  let spans (kinds : List Name) := (nodesOf (kinds.contains ·.getKind) result.stx).map span
  let faults (errors : Bool) := (result.faults.filter (·.isError == errors)).map fun fault =>
    json% { span: $(range fault.start fault.stop), message: $(fault.message) }
  let gaps ← result.gaps.mapM fun (stx, gap) => gap.runIO { limits with heartbeats := 0 } do
    return json% { span: $(span stx), goal: $(← printGoals gap.goals), key: $(toString (← goalsKey gap.goals)),
                   is_proof: $(← isProp (← gap.goals.head!.getType)) }
  return json% {
    parsed: $(!result.stx.isMissing), errors: $(faults true), warnings: $(faults false), gaps: $gaps,
    blocks: $((blocksIn result.stx result.stx).map fun (owner, steps) => json% { owner: $(span owner), steps: $(steps.map span) }),
    terms: $(result.terms.map span), term_sorries: $(spans [``Parser.Term.sorry]),
    cases: $(spans [``Parser.Tactic.inductionAlt, ``Parser.Term.matchAlt]),
    arguments: $(spans [``Parser.Tactic.simpLemma, ``Parser.Tactic.simpErase, ``Parser.Tactic.simpStar,
                        ``Parser.Tactic.rwRule, ``Parser.Tactic.grindParam]) }

end Bestfirst.Probe

import Bestfirst.File.Document
import Bestfirst.Steps.Step

/-! The (state, tactic) pairs of a file's theorems, in the form in which a search would meet them. -/

open Lean Elab Meta

namespace Bestfirst

private structure Pair where
  state : String
  tactic : String
  deriving ToJson

/-- They only choose a goal, which the search does by itself. -/
private def focuses (stx : Syntax) : Bool :=
  [``cdot, ``Parser.Tactic.case, ``Parser.Tactic.«tacticNext_=>_»].contains stx.getKind

private partial def stepsOf (stx : Syntax) : Array Syntax :=
  let own := if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then stx[0].getSepArgs else #[]
  own.filter (!focuses ·) ++ stx.getArgs.flatMap stepsOf

private def dedented (map : FileMap) (stx : Syntax) (stop := stx.getTailPos?.getD 0) : String :=
  let start := stx.getPos?.getD 0
  let margin := "".pushn ' ' (map.toPosition start).column
  trim ((slice map.source start stop).replace ("\n" ++ margin) "\n")

/-- The proofs of an induction's alternatives are steps of their own. -/
private def tacticOf (map : FileMap) (stx : Syntax) : String := Id.run do
  let listed := (stx.getArgs.back?.getD .missing)[0]
  let alternatives := listed[2].getArgs
  unless listed.isOfKind ``Parser.Tactic.inductionAlts && !alternatives.isEmpty do
    return dedented map stx
  let head := dedented map stx (alternatives[0]!.getPos?.getD 0)
  return alternatives.foldl (init := head) fun text each => s!"{text}\n{dedented map each[0]} => ?_"

/-- Only a tactic that works on that state alone makes a pair. -/
private def pairAt (state : ProofState) (limits : Limits) (tactic : String) : IO (Option Pair) := do
  let .ok (state, printed) ← state.run limits do
      let goals := (← independentParts state.goals)[0]!
      return (← state.advance goals, ← printGoals goals)
    | return none
  let .ok (_, written) ← step state limits tactic | return none
  return some { state := printed, tactic := written }

private def termState (context : ContextInfo) (term : TermInfo) (owner : ConstantVal)
    (limits : Limits) : IO (Option ProofState) := do
  let some type := term.expectedType? | return none
  let goal : MVarId := ⟨`_hole⟩
  let mctx := context.mctx.addExprMVarDecl goal .anonymous term.lctx #[] type .syntheticOpaque
  let state := ProofState.atHole context mctx goal owner
  Except.toOption <$> state.run limits do
    withLocalInstances (term.lctx.decls.toList.filterMap id) do
      state.advance [(← mkFreshExprSyntheticOpaqueMVar type).mvarId!]

def extractTheorem (map : FileMap) (stx : Syntax) (trees : Array InfoTree) (groups : Array Group) (limits : Limits) :
    IO (Option Json) := do
  let some declared := groups[0]?.bind (·.declared.find? fun each => wasOriginallyTheorem each.env each.name)
    | return none
  let some owner := declared.env.findConstVal? declared.name | return none
  let kinds := [``Parser.Command.declValSimple, ``Parser.Command.declValEqns]
  let some proof := stx.find? (kinds.contains ·.getKind) | return none
  let key (stx : Syntax) := (stx.getKind, stx.getPos?, stx.getTailPos?)
  let visits : Std.HashMap _ (ContextInfo × Info) := trees.foldl (init := {}) fun visits tree =>
    tree.foldInfo (init := visits) fun context info visits =>
      match info with
      | .ofTacticInfo _ | .ofTermInfo _ => visits.insertIfNew (key info.stx) (context, info)
      | _ => visits
  let mut pairs := #[]
  if proof.isOfKind ``Parser.Command.declValSimple && !proof[1].isOfKind ``Parser.Term.byTactic then
    if let some (context, .ofTermInfo term) := visits[key proof[1]]? then
      if let some state ← termState context term owner limits then
        pairs := pairs ++ (← pairAt state limits s!"exact {dedented map proof[1]}").toArray
  for each in (stepsOf proof).insertionSort (·.getPos?.getD 0 < ·.getPos?.getD 0) do
    if let some (context, .ofTacticInfo { goalsBefore := goal :: rest, mctxBefore, .. }) := visits[key each]? then
      let state := { ProofState.atHole context mctxBefore goal owner with goals := goal :: rest }
      pairs := pairs ++ (← pairAt state limits (tacticOf map each)).toArray
  let place := map.toPosition (proof.getPos?.getD 0)
  return some <| json% { name: $((privateToUserName declared.name).toString), line: $(place.line),
                         column: $(place.column), pairs: $pairs }

def extract (imported : Command.State) (fileName text : String) (limits : Limits) (cancel : IO.CancelToken) :
    IO Json := do
  let found ← IO.mkRef #[]
  discard <| Document.elaborate imported { commands := ← LruCache.new 1 } text { fileName } cancel fun map stx trees groups => do
    if let some extracted ← extractTheorem map stx trees groups limits then
      found.modify (·.push extracted)
  return .arr (← found.get)

end Bestfirst

import Bestfirst.File.Holes

/-! Finds the proofs of a command that Lean rejects, or that give up without a hole, as `admit` does. -/

open Lean Elab Meta

namespace Bestfirst

def isOriginal (stx : Syntax) : Bool :=
  stx.getHeadInfo matches .original ..

/-- The nodes of this syntax that satisfy a test, outermost first. Quotations are data. -/
partial def nodesOf (wanted : Syntax → Bool) (stx : Syntax) : Array Syntax :=
  let children := if stx.isQuot then #[] else if stx.isOfKind choiceKind then #[stx[0]] else stx.getArgs
  (if wanted stx then #[stx] else #[]) ++ children.flatMap (nodesOf wanted)

def givesUp (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.tacticAdmit || stx.isOfKind ``Parser.Tactic.tacticStop_

def holdsAny (places : Array Pos) (stx : Syntax) : Bool :=
  stx.getRange?.any fun range => places.any (range.contains · (includeStop := true))

/-- The written terms around these places that stand for a proof. -/
def proofTerms (trees : Array InfoTree) (places : Array Pos) : IO (Array Syntax) := do
  let expected (context : ContextInfo) : Info → Option (ContextInfo × LocalContext × Expr)
    | .ofTermInfo { lctx, expectedType?, isBinder := false, .. } | .ofPartialTermInfo { lctx, expectedType?, .. } =>
      expectedType?.map (context, lctx, ·)
    | .ofTacticInfo { stx, goalsBefore := [goal], mctxBefore, .. } => do
      guard (stx.isOfKind ``Parser.Term.byTactic)
      let decl ← mctxBefore.findDecl? goal
      return ({ context with mctx := mctxBefore }, decl.lctx, decl.type)
    | _ => none
  let typed := trees.flatMap fun tree => tree.foldInfo (init := #[]) fun context info found =>
    if isOriginal info.stx && holdsAny places info.stx then found ++ ((expected context info).map (info.stx, ·)).toArray else found
  typed.filterMapM fun (stx, context, lctx, type) => do
    let proves ← (context.runMetaM lctx (isProp type)).toBaseIO
    return if proves matches .ok true then some stx else none

inductive ProofKind where
  | term
  /-- The cases `| pattern => proof` of a theorem. -/
  | equations
  /-- The tactics after `decreasing_by`. -/
  | termination
  deriving ToJson

structure ProofText where
  kind : ProofKind
  start : Position
  stop : Position
  deriving ToJson

private def textOf (map : FileMap) (kind : ProofKind) (stx : Syntax) (fallback : Pos := 0) : ProofText :=
  let start := stx.getPos?.getD fallback
  { kind, start := map.toPosition start, stop := map.toPosition (stx.getTailPos?.getD start) }

private def isTheorem (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Command.theorem || stx.isOfKind `lemma

/-- The whole proof of a theorem or an example, even if it does not parse. -/
def wholeProof? (map : FileMap) (command : Syntax) : Option ProofText := do
  let declaration ← (nodesOf (fun stx => isTheorem stx || stx.isOfKind ``Parser.Command.example) command).back?
  let value ← declaration.find? fun stx => stx.isOfKind ``Parser.Command.declValSimple || stx.isOfKind ``Parser.Command.declValEqns
  if value.isOfKind ``Parser.Command.declValEqns then return textOf map .equations value[0][0]
  guard value[0].isAtom
  return textOf map .term value[1] (← value[0].getTrailingTailPos?)

/-- The outermost proofs around the faults. A fault in a statement or in data has none. -/
private partial def around (map : FileMap) (faults : Array Pos) (terms : Array Syntax) (stx : Syntax) : Array ProofText := Id.run do
  let statement := [``Parser.Command.declSig, ``Parser.Command.optDeclSig].contains stx.getKind
  if statement || stx.isQuot || !holdsAny faults stx then return #[]
  if stx.isOfKind ``Parser.Termination.decreasingBy then return #[textOf map .termination stx[1]]
  if terms.any fun term => term.getKind == stx.getKind && term.getRange? == stx.getRange? then return #[textOf map .term stx]
  if let some whole := if isTheorem stx then wholeProof? map stx else none then
    -- Lean reports a failure of the kernel or of termination at the theorem's name.
    let others := nodesOf (fun part => [``Parser.Termination.decreasingBy, ``Parser.Term.whereDecls].contains part.getKind) stx
    let others := others.filter fun part => map.ofPosition whole.stop ≤ part.getPos?.getD 0
    let own := faults.filter fun place => holdsAny #[place] stx && !others.any (holdsAny #[place])
    return (if own.isEmpty then #[] else #[whole]) ++ others.flatMap (around map faults terms)
  return (if stx.isOfKind choiceKind then #[stx[0]] else stx.getArgs).flatMap (around map faults terms)

/-- The text that brings in a `sorryAx` which does not say where it was written. One that came from
unfolding another declaration is not this command's. -/
def unlabelledSorries (stx : Syntax) (trees : Array InfoTree) (before : Environment) : Array Syntax :=
  let written := trees.flatMap fun tree => tree.foldInfo (init := #[]) fun _ info found =>
    match info with
    | .ofTermInfo term => if term.expr.isConstOf ``sorryAx && term.stx.getPos?.isSome then found.push term.stx else found
    | _ => found
  if !written.isEmpty || mentionsSorry trees before then written else
    #[((stx.find? (·.isOfKind ``Parser.Command.declValSimple)).map (·[1])).getD stx]

/-- `concealed` has the places of the `sorry`s that are no holes. -/
def brokenProofs (map : FileMap) (stx : Syntax) (trees : Array InfoTree) (errors concealed : Array Position) : IO (Array ProofText) := do
  let statements := nodesOf (fun part => [``Parser.Command.declSig, ``Parser.Command.optDeclSig].contains part.getKind) stx
  let concealed := (concealed.map map.ofPosition).filter fun place => !statements.any (holdsAny #[place])
  let faults := errors.map map.ofPosition ++ (nodesOf givesUp stx).filterMap (·.getPos?) ++ concealed
  if faults.isEmpty then return #[]
  let first := stx[1].getPos?.getD 0
  -- An error at a docstring or an attribute counts as one at the keyword.
  let faults := if isTheorem stx[1] then faults.map fun place => if place < first then first else place else faults
  return around map faults (← proofTerms trees faults) stx

end Bestfirst

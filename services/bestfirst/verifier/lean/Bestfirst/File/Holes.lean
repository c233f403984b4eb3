import Bestfirst.Core.Declared
import Bestfirst.Core.State

/-! The holes of one elaborated command: where each stands in the text, and its goals. -/

open Lean Elab Meta

namespace Bestfirst

/-- The syntax around a hole, which decides how a proof may be laid out there. -/
inductive Slot where
  /-- The only tactic of its block. -/
  | block
  /-- One tactic among several in a block. -/
  | step
  /-- An operand of a combinator, or a tactic that shares the goal list with others. -/
  | operand
  /-- A term that runs to the end of its declaration or `have`. -/
  | body
  | term
  deriving ToJson, BEq

/-- What the text around a `sorry` uses it for. -/
inductive Role where
  | proof
  /-- `decreasing_by` with no `termination_by`. Lean also runs it to guess the measure. -/
  | guessedMeasure
  /-- As in `simp (disch := sorry)`. -/
  | discharger
  /-- The default of a field or an argument, as in `(h : p := by sorry)`. It runs where that is left out. -/
  | defaultTactic
  deriving ToJson, BEq

/-- A declaration again, as a theorem that states all that its proof may use. The text replaces the file from `line` and `column` on. -/
structure Restatement where
  line : Nat
  column : Nat
  text : String
  deriving ToJson

/-- The declaration that a hole is in. For a hole in a `where` or `let rec` helper, it is the outer one. -/
structure Owner where
  name : Name := .anonymous
  /-- The number of section variables that its proof may use. -/
  sectionSize : Nat := 0
  /-- Its type has them all, and it keeps its name after the command. -/
  selfContained : Bool := false
  /-- The section's named hypotheses that its type does not have. -/
  unstated : Array Name := #[]
  restatement : Option Restatement := none

structure Goal where
  state : ProofState
  text : String
  key : UInt64
  /-- The places of the `sorry`s that it mentions. -/
  sorries : Array Position

structure Hole where
  start : Position
  stop : Position
  slot : Slot
  role : Role
  /-- The column of the innermost tactic that holds the hole. New lines go further right. -/
  anchor : Nat
  /-- Of the innermost declaration, which may be a helper. -/
  name : Name := .anonymous
  owner : Owner := {}
  /-- One for each goal that the `sorry` closes; `cases x <;> sorry` has several. -/
  goals : Array Goal := #[]
  isTactic : Bool
  isProof : Bool := false
  /-- It stands for data that is part of a proof, such as a witness. -/
  inProof : Bool := false

def isSorry (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Term.sorry || stx.isOfKind ``Parser.Tactic.tacticSorry

private def isBlock (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.tacticSeq1Indented

private def roleBelow (stx : Syntax) (role : Role) : Role :=
  if stx.isOfKind ``Parser.Tactic.discharger then .discharger
  else if stx.isOfKind ``Parser.Term.binderTactic then .defaultTactic
  else if stx.isOfKind ``Parser.Termination.suffix && stx[0].isNone then .guessedMeasure
  else role

private partial def locate (map : FileMap) (stx : Syntax) (slot : Slot) (role : Role) (anchor : Nat) :
    StateM (Array Hole) Unit := do
  if isSorry stx then
    if let some ⟨start, stop⟩ := stx.getRange? then
      let slot := if stx.isOfKind ``Parser.Term.sorry || slot != .term then slot else .operand
      modify (·.push { start := map.toPosition start, stop := map.toPosition stop, slot, role, anchor,
                       isTactic := stx.isOfKind ``Parser.Tactic.tacticSorry })
  else if isBlock stx then
    let steps := stx[0].getSepArgs
    for step in steps do
      let column := if isSorry step then anchor else (map.toPosition (step.getPos?.getD 0)).column
      locate map step (if steps.size == 1 then .block else .step) role column
  else if stx.isOfKind choiceKind then
    locate map stx[0] slot role anchor
  else unless stx.isQuot do
    let defines := stx.isOfKind ``Parser.Command.declValSimple || stx.isOfKind ``Parser.Term.letIdDecl
    for child in stx.getArgs do
      locate map child (if defines then .body else .term) (roleBelow stx role) anchor

/-- Each `sorry` in the text of a command, still without its goals. -/
def locateHoles (map : FileMap) (stx : Syntax) : Array Hole :=
  (locate map stx .term .proof 0 #[]).2

/-- The option that lists the places of the holes at which `Refute/Measure.lean` tests a guessed measure. -/
private def screened : Name := `bestfirst.screenedHoles

private def label (position : Position) : String := s!"({position.line}:{position.column})"

def screenMeasures (holes : Array Hole) (options : Options) : Options :=
  options.set screened (String.join ((holes.filter (·.role == .guessedMeasure)).map (label ·.start)).toList)

def isScreened (options : Options) (position : Position) : Bool :=
  (options.get screened "").contains (label position)

private def stateAt (context : ContextInfo) (info : Info) (owner : ConstantVal) : Option ProofState :=
  match info with
  | .ofTacticInfo { goalsBefore := goal :: _, mctxBefore, .. } =>
    some (.atHole context mctxBefore goal owner)
  | .ofTermInfo { expr, lctx, expectedType?, .. } => do
    let type ← expectedType?
    guard expr.hasSorry
    let goal : MVarId := ⟨`_hole⟩
    let mctx := context.mctx.addExprMVarDecl goal .anonymous lctx #[] type .syntheticOpaque
    some (.atHole context mctx goal owner)
  | _ => none

/-- Give the goal its instances (a term's info has none), and take back the `implicit` binders that
Lean introduced for a term `sorry`, since it does not introduce them for `by`. -/
private def prepare (state : ProofState) (implicit : Array FVarId) : MetaM (Goal × Bool) := do
  let decl ← state.goals.head!.getDecl
  let plain := implicit.foldl (fun lctx id => lctx.modifyLocalDecl id fun d => d.setUserName d.userName.eraseMacroScopes) decl.lctx
  let type ← withLCtx' plain (mkForallFVars (implicit.map .fvar) decl.type)
  let lctx := implicit.foldl (·.erase ·) decl.lctx
  withLCtx lctx #[] <| withLocalInstances (lctx.decls.toList.filterMap id) do
    let goal := (← mkFreshExprSyntheticOpaqueMVar type decl.userName).mvarId!
    let (stated, motive) := (state.scope.statement.getForallBinderNames, state.scope.statement.getForallBody)
    let hypotheses ← ((lctx.decls.toArray.filterMap id).filter (!stated.contains ·.userName)).filterM (restatesMotive motive)
    let state := { state with inductionHypotheses := hypotheses.map fun (decl : LocalDecl) => (decl.fvarId, decl.userName) }
    let mentioned ← (type :: (lctx.decls.toList.filterMap id).map (·.type)).toArray.flatMapM fun e => do sorriesIn (← instantiateMVars e)
    return ({ state := ← state.advance [goal], text := ← printGoals [goal], key := ← goalsKey [goal], sorries := mentioned.map (·.2) },
            ← isProp type)

/-- `include` reaches a variable's dependencies, and the instances that are about included variables. -/
private def restate (map : FileMap) (stx : Syntax) (hole : Pos) (unstated : Array LocalDecl) : Option Restatement := do
  let whole ← stx.find? fun node => node.isOfKind ``Parser.Command.declaration && node.getRange?.any (·.contains hole)
  let parts := whole[1].getArgs.map fun part => part.getOptional?.getD part
  let textOf (kinds : List Name) := do
    let ⟨start, stop⟩ ← (← parts.find? (kinds.contains ·.getKind)).getRange?
    return slice map.source start stop
  let signature ← textOf [``Parser.Command.declSig, ``Parser.Command.optDeclSig]
  let named := unstated.filter (!·.userName.hasMacroScopes)
  let included := named.filter fun decl => !named.any (·.type.containsFVar decl.fvarId)
  let «include» := if included.isEmpty then "" else s!"include {" ".intercalate (included.map (·.userName.toString)).toList} in "
  let name := (textOf [``Parser.Command.declId]).getD "bestfirst_restated"
  return { map.toPosition (← whole.getPos?) with text := s!"{«include»}private theorem {name} {signature} := sorry\n" }

private def ownerOf (map : FileMap) (stx : Syntax) (group : Group) (name : Name) (hole : Pos) (state : ProofState) :
    IO Owner := do
  let some (body, name) := group.bodies.findSome? fun body =>
      (body.names.find? (· == name) <|> body.names.find? (·.isPrefixOf name)).map (body, ·)
    | return { name }
  let some declared := group.declared.find? (·.name == name) | return { name }
  let stated := ((declared.env.findConstVal? name).map (·.type.getForallBinderNames)).getD []
  let unstated := body.variables.filter (!stated.contains ·.userName)
  let selfContained := unstated.isEmpty && !group.isExample &&
    (body.variables.isEmpty || wasOriginallyTheorem declared.env name)
  let hypotheses ← state.runIO { heartbeats := 0 } do
    let lctx ← getLCtx
    (unstated.filter fun decl => !decl.userName.hasMacroScopes && lctx.contains decl.fvarId).filterM (isProof ·.toExpr)
  return { name, selfContained, sectionSize := body.variables.size, unstated := hypotheses.map (·.userName)
           restatement := if selfContained then none else restate map stx hole unstated }

/-- Gives the holes their goals. The groups must have the visits of each `sorry`. -/
def withGoals (map : FileMap) (stx : Syntax) (groups : Array Group) (holes : Array Hole) : IO (Array Hole) := do
  let mut visits : Std.HashMap (Pos × Nat) (Array (ContextInfo × Info)) := {}
  for group in groups, index in [:groups.size] do
    for (context, info) in group.visits do
      if let some start := info.stx.getPos? then
        visits := visits.alter (start, index) fun old => (old.getD #[]).push (context, info)
  holes.mapM fun hole => do
    let start := map.ofPosition hole.start
    let mut hole := hole
    for group in groups, index in [:groups.size] do
      let here := visits.getD (start, index) #[]
      let marks : Array SorryMark := here.filterMap fun
        | (_, .ofCustomInfo custom) => custom.value.get? SorryMark
        | _ => none
      let some mark := marks.back? | continue
      for (context, info) in here do
        unless info.stx.getHeadInfo matches .original .. do continue
        let context := { context with env := mark.env }
        let some declared := group.declared.find? (some ·.name == context.parentDecl?) | continue
        let some constant := declared.env.findConstVal? declared.name | continue
        let some state := stateAt context info constant | continue
        let implicit : Array FVarId := match info with
          | .ofTermInfo term => (marks.flatMap SorryMark.implicit).filter term.lctx.contains
          | _ => #[]
        let (goal, isProof) ← state.runIO { heartbeats := 0 } (prepare state implicit.toList.eraseDups.toArray)
        if info matches .ofTacticInfo { goalsBefore := _ :: _ :: _, .. } then
          hole := { hole with slot := .operand }
        unless hole.goals.any (·.key == goal.key) do
          hole := { hole with
            name := declared.name, owner := ← ownerOf map stx group declared.name start state
            goals := hole.goals.push goal, isProof := isProof && (hole.isProof || hole.goals.isEmpty) }
    return hole

end Bestfirst

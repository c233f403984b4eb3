import Bestfirst.State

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

structure Hole where
  start : Position
  stop : Position
  slot : Slot
  /-- The column of the innermost tactic that holds the hole. New lines go further right. -/
  anchor : Nat
  name : Name := .anonymous
  /-- One for each goal that the `sorry` closes; `cases x <;> sorry` has several. -/
  states : Array (ProofState × String) := #[]
  isProof : Bool := false
  /-- Section hypotheses in scope that the declaration must not absorb. They are hidden. -/
  unstated : Array Name := #[]

/-- A name that a command declares. An `example` exists only in an environment of its own. -/
structure Declared where
  name : Name
  env : Environment

def isSorry (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Term.sorry || stx.isOfKind ``Parser.Tactic.tacticSorry

private def isBlock (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.tacticSeq1Indented

private partial def locate (map : FileMap) (stx : Syntax) (slot : Slot) (anchor : Nat) :
    StateM (Array (Pos × Hole)) Unit := do
  if isSorry stx then
    if let some ⟨start, stop⟩ := stx.getRange? then
      let slot := if stx.isOfKind ``Parser.Term.sorry || slot != .term then slot else .operand
      modify (·.push (start, { start := map.toPosition start, stop := map.toPosition stop, slot, anchor }))
  else if isBlock stx then
    let steps := stx[0].getSepArgs
    for step in steps do
      let column := if isSorry step then anchor else (map.toPosition (step.getPos?.getD 0)).column
      locate map step (if steps.size == 1 then .block else .step) column
  else if stx.isOfKind choiceKind then
    locate map stx[0] slot anchor
  else unless stx.isQuot do
    let defines := stx.isOfKind ``Parser.Command.declValSimple || stx.isOfKind ``Parser.Term.letIdDecl
    for child in stx.getArgs do
      locate map child (if defines then .body else .term) anchor

def declaredIn (trees : Array InfoTree) : Array Declared :=
  trees.foldl (init := #[]) fun found tree => tree.foldInfo (init := found) fun context info found =>
    match info with
    | .ofTermInfo { isBinder := true, expr := .const name _, .. } =>
      if found.any (·.name == name) then found else found.push { name, env := context.env }
    | _ => found

/-- The names that `autoImplicit` turned into variables. -/
def autoBoundIn (trees : Array InfoTree) : Array Name :=
  trees.foldl (init := #[]) fun found tree => tree.foldInfo (init := found) fun context info found =>
    Id.run do
      let .ofTermInfo term := info | found
      unless term.expr.isFVar && context.autoImplicits.contains term.expr do return found
      let some decl := term.lctx.findFVar? term.expr | found
      if found.contains decl.userName then found else found.push decl.userName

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

/-- Give the goal its instances (a term's info has none), and hide what is not part of the statement. -/
private def prepare (state : ProofState) (unstated : List Name) :
    MetaM (ProofState × String × Bool × Array Name) := do
  let decl ← state.goals.head!.getDecl
  withLocalInstances (decl.lctx.decls.toList.filterMap id) do
    let mut goal := (← mkFreshExprSyntheticOpaqueMVar decl.type decl.userName).mvarId!
    let mut hidden := #[]
    for decl in decl.lctx.decls.toList.reverse.filterMap id do
      if unstated.contains decl.userName && (← isProp decl.type) then
        if let some cleared ← observing? (goal.clear decl.fvarId) then
          goal := cleared
          hidden := hidden.push decl.userName
    return (← state.advance [goal], ← printGoals [goal], ← isProp decl.type, hidden)

private def sectionVariables (scope : Command.Scope) : List Name :=
  scope.varDecls.toList.flatMap fun binder =>
    binder.raw[1].getArgs.toList.filterMap fun id => if id.isIdent then some id.getId else none

def findHoles (map : FileMap) (stx : Syntax) (trees : Array InfoTree) (scope : Command.Scope)
    (declared : Array Declared) : IO (Array Hole) := do
  let (_, located) := locate map stx .term 0 #[]
  if located.isEmpty then
    return #[]
  let visits : Std.HashMap Pos (Array (ContextInfo × Info)) :=
    trees.foldl (init := {}) fun visits tree => tree.foldInfo (init := visits) fun context info visits =>
      match isSorry info.stx, info.stx.getPos? with
      | true, some start => visits.alter start fun old => (old.getD #[]).push (context, info)
      | _, _ => visits
  located.mapM fun (start, hole) => do
    let mut hole := hole
    let here := visits.getD start #[]
    let some mark := here.findSomeRev? fun
        | (_, .ofCustomInfo custom) => custom.value.get? SorryMark
        | _ => none
      | return hole
    for (context, info) in here do
      unless info.stx.getHeadInfo matches .original .. do continue
      let context := { context with env := mark.env }
      let some owner := declared.find? (some ·.name == context.parentDecl?) | continue
      let some constant := owner.env.findConstVal? owner.name | continue
      let some state := stateAt context info constant | continue
      let unstated := if wasOriginallyTheorem owner.env owner.name then [] else
        (sectionVariables scope).removeAll constant.type.getForallBinderNames
      let (state, goal, isProof, unstated) ← state.runIO { heartbeats := 0 } (prepare state unstated)
      if info matches .ofTacticInfo { goalsBefore := _ :: _ :: _, .. } then
        hole := { hole with slot := .operand }
      unless hole.states.any (·.2 == goal) do
        hole := { hole with
          name := owner.name, states := hole.states.push (state, goal), unstated
          isProof := isProof && (hole.isProof || hole.states.isEmpty) }
    return hole

end Bestfirst

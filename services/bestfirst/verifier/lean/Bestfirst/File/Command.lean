import Bestfirst.File.Broken
import Bestfirst.File.Skip

/-! Elaborates one command, and reads off its messages, declarations and holes. -/

open Lean Elab

namespace Bestfirst

structure Diagnostic where
  line : Nat
  column : Nat
  severity : String
  message : String
  end_line : Option Nat := none
  end_column : Option Nat := none
  deriving ToJson

def Diagnostic.ofMessage (message : Message) : IO Diagnostic :=
  return { message.pos with
    severity := if message.severity == .information then "info" else toString message.severity
    message := ← message.data.toString, end_line := message.endPos.map (·.line), end_column := message.endPos.map (·.column) }

structure Elaborated where
  /-- A hash of the file up to the end of this command. -/
  key : UInt64
  before : Environment
  after : Command.State
  firstLine : Nat
  stop : Position
  /-- Its proof was left out. -/
  skipped : Bool
  diagnostics : Array Diagnostic
  groups : Array Group
  autoBound : Array Name
  holes : Array Hole
  /-- Lean warned that it uses `sorry`. -/
  warnsOfSorry : Bool
  /-- The text of each `sorry` in what it declares, be that a hole, an `admit` or a macro. -/
  sorries : Array (Position × String)
  /-- It failed because it evaluates a definition that has a `sorry`, so filling that may mend it. -/
  waitsForHoles : Bool
  /-- Its whole proof, if it is a theorem or an example. -/
  proof : Option ProofText
  broken : Array ProofText
  syntaxErrors : Array Position

def Elaborated.declared (command : Elaborated) : Array Declared :=
  command.groups.flatMap (·.declared)

def Elaborated.failed (command : Elaborated) : Bool :=
  command.diagnostics.any (·.severity == "error")

/-- Is shown each command that elaborates without an error. -/
abbrev Observer := FileMap → Syntax → Array InfoTree → Array Group → IO Unit

/-- A command as the parser has read it. -/
structure Parsed where
  input : Parser.InputContext
  start : Pos
  stx : Syntax
  errors : MessageLog
  key : UInt64

/-- A command whose proofs may still be running on other threads. The next can start from `running.after`. -/
structure Started extends Parsed where
  before : Environment
  holes : Array Hole
  skipped : Bool
  running : Running

def withOptionsOf (state : Command.State) (change : Options → Options) : Command.State :=
  { state with scopes := state.scopes.map fun scope => { scope with opts := change scope.opts } }

/-- Where Lean guesses a termination measure, tests guide it first. If no measure passes them, it is on its own. -/
def Parsed.run (parsed : Parsed) (state : Command.State) (skip : Bool) (cancel : IO.CancelToken) : IO Started := do
  let holes := locateHoles parsed.input.fileMap parsed.stx
  let started (running : Running) (skipped := false) : Started := { parsed with before := state.env, holes, skipped, running }
  let run (stx : Syntax) (state : Command.State) := startCommand parsed.input parsed.start stx state cancel
  if let some stx := if skip && state.env.contains skippedProof then withoutProof? parsed.stx else none then
    let running ← run stx { withOptionsOf state (debug.skipKernelTC.set · true) with infoState.enabled := false }
    return started { running with after.scopes := state.scopes } (skipped := true)
  if holes.any (·.role == .guessedMeasure) then
    let running ← run parsed.stx (withOptionsOf state (screenMeasures holes))
    unless running.wait.1.any (·.severity == .error) do
      return started { running with after := withOptionsOf running.after (screenMeasures #[]) }
  return started (← run parsed.stx state)

def Started.finish (started : Started) (cancel : IO.CancelToken) (observe : Observer) : IO Elaborated := do
  let { stx, errors, holes, before, .. } := started
  let (map, after) := (started.input.fileMap, started.running.after)
  let (messages, trees) := started.running.wait
  let first := map.toPosition (stx.getPos?.getD started.start)
  let (warnings, messages) := (errors.toArray ++ messages).partition (·.data.hasTag (· == `hasSorry))
  let mut diagnostics ← (messages.filter (!·.isSilent)).mapM Diagnostic.ofMessage
  if ← cancel.isSet then
    throw <| .userError "interrupted"
  if stx.isOfKind ``Parser.Command.exit then
    diagnostics := #[{ first with severity := "error", message := "Lean reads nothing after `#exit`" }]
  let failures := diagnostics.filter (·.severity == "error")
  let groups := groupsOf trees after.env (isSorry ·.stx)
  if failures.isEmpty then
    observe map stx trees groups
  -- The terms decide, since `warn.sorry` and `#guard_msgs` can hide Lean's warning.
  let terms := termsWithSorry (groups.flatMap (·.constants before))
  let labelled := (← sorryRanges before.mainModule terms).map fun range => (map.ofPosition range.pos, map.ofPosition range.endPos)
  let unlabelled := if failures.isEmpty && terms.any hasUnlabelledSorry then unlabelledSorries stx trees before else #[]
  let sorries := (labelled ++ unlabelled.filterMap fun node => node.getRange?.map fun range => (range.start, range.stop)).filterMap
    fun (start, stop) => if holdsAny #[start] stx then some (map.toPosition start, slice map.source start stop) else none
  let concealed := if failures.isEmpty then (sorries.map (·.1)).filter fun place => !holes.any (·.start == place) else #[]
  let evaluates := (stx.find? (·.isOfKind ``Parser.Command.declaration)).isNone || failures.all (·.message.contains "sorry")
  let mut holes ← withGoals map stx groups holes
  if failures.isEmpty && holes.any (!·.isProof) then
    let meaningful ← groups.flatMapM (·.meaningfulSorries before)
    holes := holes.map fun hole => { hole with inProof := !hole.isProof && hole.goals.size == 1 && !meaningful.contains hole.start }
  return { key := started.key, skipped := started.skipped, after, diagnostics, before, firstLine := first.line
           stop := map.toPosition (stx.getTailPos?.getD started.start)
           groups := groups.map ({ · with visits := #[] }), autoBound := autoBoundIn trees
           proof := wholeProof? map stx, syntaxErrors := errors.toArray.map (·.pos)
           broken := ← if errors.hasErrors || !failures.isEmpty || !warnings.isEmpty || !terms.isEmpty then
             brokenProofs map stx trees ((messages.filter (·.severity == .error)).map (·.pos)) concealed else pure #[]
           holes, sorries, warnsOfSorry := !warnings.isEmpty
           waitsForHoles := !failures.isEmpty && !errors.hasErrors && holes.isEmpty && evaluates && mentionsSorry trees before }

end Bestfirst

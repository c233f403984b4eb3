import Bestfirst.Measure
import Bestfirst.LruCache

/-! Elaborates a source file, command by command, reusing the commands that an earlier file began with. -/

open Lean Elab

namespace Bestfirst

structure Diagnostic where
  line : Nat
  column : Nat
  severity : String
  message : String
  deriving ToJson

def Diagnostic.ofMessage (message : Message) : IO Diagnostic :=
  return { message.pos with
    severity := if message.severity == .information then "info" else toString message.severity
    message := ← message.data.toString }

structure Elaborated where
  /-- A hash of the file up to the end of this command. -/
  key : UInt64
  before : Environment
  after : Command.State
  firstLine : Nat
  stop : Position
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

def Elaborated.declared (command : Elaborated) : Array Declared :=
  command.groups.flatMap (·.declared)

def Elaborated.failed (command : Elaborated) : Bool :=
  command.diagnostics.any (·.severity == "error")

/-- The text that gives a last statement the proof it lacks, and where it goes. -/
structure Completion where
  line : Nat
  column : Nat
  text : String
  deriving ToJson

structure Document where
  commands : Array Elaborated
  completion : Option Completion
  env : Environment

private partial def lastTokenEnd (stx : Syntax) (limit : Pos) : Pos :=
  match stx.getInfo? with
  | some (.original _ _ _ stop) => if stop ≤ limit then stop else 0
  | _ => stx.getArgs.foldl (fun last child => let stop := lastTokenEnd child limit
                                               if last < stop then stop else last) 0

/-- If an ending makes the rest of the file one declaration whose whole proof is `sorry`, find it. -/
private def complete? (text : String) (state : Command.State) (parser : Parser.ModuleParserState) :
    Option (Pos × String) :=
  [" := by sorry", " by sorry", " sorry"].findSome? fun ending => do
    let completed := text ++ "\n " ++ ending
    let (stx, next, errors) := parseCommand (Parser.mkInputContext completed "<input>") state parser
    guard (!errors.hasErrors && next.pos == completed.rawEndPos)
    let _ ← stx.find? fun node =>
      let steps := node[1][1][0][0]
      node.isOfKind ``Parser.Command.declValSimple && steps.getNumArgs == 1 && isSorry steps[0] &&
        steps.getTailPos? == completed.rawEndPos
    return (lastTokenEnd stx text.rawEndPos, ending)

/-- Is shown each command that elaborates without an error. -/
abbrev Observer := FileMap → Syntax → Array InfoTree → Array Group → IO Unit

private def withOptionsOf (state : Command.State) (change : Options → Options) : Command.State :=
  { state with scopes := state.scopes.map fun scope => { scope with opts := change scope.opts } }

/-- Where Lean guesses a termination measure, first let tests guide it. If no measure passes them, it is on its own. -/
private def elaborateWithHoles (input : Parser.InputContext) (start : Pos) (stx : Syntax) (state : Command.State)
    (holes : Array Hole) (cancel : IO.CancelToken) : IO (Command.State × Array Message × Array InfoTree) := do
  if holes.any (·.role == .guessedMeasure) then
    let (after, messages, trees) ← elaborate input start stx (withOptionsOf state (screenMeasures holes)) cancel
    unless messages.any (·.severity == .error) do
      return (withOptionsOf after (screenMeasures #[]), messages, trees)
  elaborate input start stx state cancel

private def runCommand (input : Parser.InputContext) (start : Pos) (stx : Syntax) (errors : MessageLog)
    (state : Command.State) (key : UInt64) (cancel : IO.CancelToken) (observe : Observer) :
    IO Elaborated := do
  let map := input.fileMap
  let holes := locateHoles map stx
  let (after, messages, trees) ← elaborateWithHoles input start stx state holes cancel
  if ← cancel.isSet then
    throw <| .userError "interrupted"
  let first := map.toPosition (stx.getPos?.getD start)
  let (warnings, messages) := (errors.toArray ++ messages).partition (·.data.hasTag (· == `hasSorry))
  let mut diagnostics ← (messages.filter (!·.isSilent)).mapM Diagnostic.ofMessage
  if stx.isOfKind ``Parser.Command.exit then
    diagnostics := #[{ first with severity := "error", message := "Lean reads nothing after `#exit`" }]
  let failures := diagnostics.filter (·.severity == "error")
  let groups := groupsOf trees after.env (isSorry ·.stx)
  if failures.isEmpty then
    observe map stx trees groups
  let sorries ← if holes.isEmpty && warnings.isEmpty then pure #[] else sorryRanges (groups.flatMap (·.constants state.env))
  let evaluates := (stx.find? (·.isOfKind ``Parser.Command.declaration)).isNone || failures.all (·.message.contains "sorry")
  return { key, after, diagnostics, before := state.env, firstLine := first.line
           stop := map.toPosition (stx.getTailPos?.getD start)
           groups := groups.map ({ · with visits := #[] }), autoBound := autoBoundIn trees
           holes := ← withGoals map stx groups holes, warnsOfSorry := !warnings.isEmpty
           sorries := sorries.map fun range => (range.pos, slice map.source (map.ofPosition range.pos) (map.ofPosition range.endPos))
           waitsForHoles := !failures.isEmpty && !errors.hasErrors && holes.isEmpty && evaluates && mentionsSorry trees state.env }

/-- `async` elaborates new commands as the `lean` program does; the search needs it off. -/
def Document.elaborate (imported : Command.State) (known : LruCache Elaborated) (text : String)
    (async : Bool) (cancel : IO.CancelToken) (observe : Observer := fun _ _ _ _ => pure ()) :
    IO Document := do
  let mut text := text.crlfToLf
  let mut input := Parser.mkInputContext text "<input>" (normalizeLineEndings := false)
  let mut (_, parser, _) ← parseHeader text
  let mut state := imported
  let mut key := hash (slice text 0 parser.pos)
  let mut commands := #[]
  let mut completion := none
  repeat
    let (stx, next, errors) := parseCommand input state parser
    if stx.isOfKind ``Parser.Command.eoi && !errors.hasErrors then
      break
    if completion.isNone && next.pos == text.rawEndPos then
      if let some (position, ending) := complete? text state parser then
        completion := some { input.fileMap.toPosition position with text := ending }
        text := slice text 0 position ++ ending ++ sliceFrom text position
        input := Parser.mkInputContext text "<input>" (normalizeLineEndings := false)
        continue
    key := mixHash key (hash (slice text parser.pos next.pos))
    let command ← match ← if errors.hasErrors then pure none else known.find? key with
      | some command => pure command
      | none =>
        runCommand input parser.pos stx errors (withOptionsOf state (Elab.async.set · async)) key cancel observe
    unless errors.hasErrors do
      known.insert key command
    commands := commands.push command
    state := command.after
    parser := next
    if Parser.isTerminalCommand stx then
      break
  return { commands, completion, env := state.env }

/-- The goals of all holes, in order, each with a key that an edit further down leaves alone. -/
def Document.roots (document : Document) : Array (UInt64 × ProofState) :=
  document.commands.flatMap fun command =>
    (command.holes.flatMap (·.goals)).mapIdx fun index goal =>
      (mixHash command.key (hash index), goal.state)

end Bestfirst

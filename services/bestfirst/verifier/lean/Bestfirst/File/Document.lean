import Bestfirst.Core.Code
import Bestfirst.File.Command
import Bestfirst.Core.Libraries
import Bestfirst.Core.LruCache

/-! Elaborates a source file, command by command, reusing the commands that an earlier file began with. -/

open Lean Elab

namespace Bestfirst

/-- The text that gives a last statement the proof it lacks, and where it goes. -/
structure Completion where
  line : Nat
  column : Nat
  text : String
  deriving ToJson

/-- How a file is elaborated. The defaults are for tools that read its proofs. -/
structure Mode where
  /-- Run proofs side by side, as the `lean` program does. A search cannot use the states of such a run. -/
  async : Bool := false
  /-- Leave out the proofs that have no hole. -/
  skip : Bool := false
  /-- `include_str` and `bv_check` look for their files beside it. -/
  fileName : String := "<input>"
  /-- No proof is left out after one of these theorems, so that a step's audit can see what rests on them. -/
  avoid : Array String := #[]
  deriving Hashable

/-- The parts of a file that the user did not write. -/
structure Generated where
  /-- The line and column at which each starts and stops. -/
  spans : Array ((Nat × Nat) × (Nat × Nat)) := #[]
  /-- The user's proofs that they replace, whose code they may keep. -/
  own : Array String := #[]
  deriving FromJson

/-- An error for the first generated part of a command that would run code. -/
private def Generated.refusal? (generated : Generated) (input : Parser.InputContext) (env : Environment) (stx : Syntax) :
    Option Message := do
  let map := input.fileMap
  let spans := generated.spans.map fun (start, stop) => (map.ofPosition ⟨start.1, start.2⟩, map.ofPosition ⟨stop.1, stop.2⟩)
  guard !spans.isEmpty
  let code ← (generatedCode env map.source generated.own stx).find? fun node =>
    node.getPos?.any fun place => spans.any fun (start, stop) => start ≤ place && place < stop
  return { fileName := input.fileName, pos := map.toPosition (← code.getPos?), data := codeRefusal code }

structure Document where
  commands : Array Elaborated
  completion : Option Completion
  env : Environment
  mode : Mode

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

/-- The commands that need not be elaborated again. -/
structure Known where
  /-- The last ones, which include those of a load that was interrupted. -/
  commands : LruCache Elaborated
  /-- Whole files, however long. -/
  documents : Array Document := #[]

private def Known.find? (known : Known) (mode : Mode) (index : Nat) (key : UInt64) : IO (Option Elaborated) := do
  let same (document : Document) := if hash document.mode == hash mode then document.commands[index]?.filter (·.key == key) else none
  return known.documents.findSome? same <|> (← known.commands.find? (mixHash key (hash mode)))

/-- How many commands may be running at once. Their info trees are held until they have ended. -/
private def window := 256

private def importsAny (env : Environment) (names : Array String) : Bool :=
  !names.isEmpty && env.header.moduleData.any fun data =>
    data.constNames[0]?.any (inProject env) && data.constNames.any (names.contains <| displayName ·)

private def elaborateAll (imported : Command.State) (known : Known) (text : String) (mode : Mode) (generated : Generated)
    (cancel : IO.CancelToken) (observe : Observer) : IO Document := do
  let finish (started : Started) := do
    let command ← started.finish cancel observe
    unless started.errors.hasErrors do known.commands.insert (mixHash started.key (hash mode)) command
    return command
  let mut text := text.crlfToLf
  let mut input := Parser.mkInputContext text mode.fileName (normalizeLineEndings := false)
  let mut (_, parser, _) ← parseHeader text
  let mut state := imported
  let mut key := hash (slice text 0 parser.pos)
  let mut commands : Array Elaborated := #[]
  let mut running : Array Started := #[]
  let mut completion := none
  let mut skip := mode.skip && !importsAny imported.env mode.avoid
  repeat
    let (stx, next, errors) := parseCommand input state parser
    if stx.isOfKind ``Parser.Command.eoi && !errors.hasErrors then
      break
    if completion.isNone && next.pos == text.rawEndPos then
      if let some (position, ending) := complete? text state parser then
        completion := some { input.fileMap.toPosition position with text := ending }
        text := slice text 0 position ++ ending ++ sliceFrom text position
        input := Parser.mkInputContext text mode.fileName (normalizeLineEndings := false)
        continue
    let (stx, errors) := match generated.refusal? input state.env stx with
      | some refusal => (mkNullNode, errors.add refusal)
      | none => (stx, errors)
    key := mixHash key (hash (slice text parser.pos next.pos, errors.hasErrors))
    if let some command ← if errors.hasErrors || !running.isEmpty then pure none else known.find? mode commands.size key then
      commands := commands.push command
      state := command.after
    else
      let parsed : Parsed := { input, start := parser.pos, stx, errors, key }
      let started ← parsed.run (withOptionsOf state (Elab.async.set · mode.async)) skip cancel
      state := started.running.after
      running := running.push started
      if running.size > (if mode.async then window else 0) then
        commands := commands.push (← finish (running.getD 0 started))
        running := running.drop 1
    skip := skip && !mayAddAxiom stx && !commands.back?.any (·.declared.any (mode.avoid.contains <| displayName ·.name))
    parser := next
    if Parser.isTerminalCommand stx then
      break
  return { commands := commands ++ (← running.mapM finish), completion, env := state.env, mode }

/-- An error might come from a proof that was left out, so then the file is elaborated in full. One in
the last command is expected, since an editor sends its file only up to the cursor. -/
def Document.elaborate (imported : Command.State) (known : Known) (text : String) (mode : Mode)
    (cancel : IO.CancelToken) (observe : Observer := fun _ _ _ _ => pure ()) (generated : Generated := {}) : IO Document := do
  let document ← elaborateAll imported known text mode generated cancel observe
  if document.commands.any (·.skipped) && document.commands.pop.any (·.failed) then
    elaborateAll imported known text { mode with skip := false } generated cancel observe
  else
    return document

/-- The goals of all holes, in order, each with a key that an edit further down leaves alone. -/
def Document.roots (document : Document) : Array (UInt64 × ProofState) :=
  document.commands.flatMap fun command =>
    (command.holes.flatMap (·.goals)).mapIdx fun index goal =>
      (mixHash (mixHash command.key (hash document.mode)) (hash index),
       { goal.state with scope.fileName := document.mode.fileName, scope.avoid := document.mode.avoid })

end Bestfirst

module

public meta import Lean.Elab.Tactic.Basic
public meta import Lean.Meta.Tactic.TryThis
public meta import Lean.Parser.Module
public meta import Lean.Util.CollectAxioms

/-!
The `bestfirst` tactic. It hands the editor's text to the `bestfirst` command, runs the proof that
comes back, and offers it as a replacement for itself.
-/

meta section

open Lean Elab Tactic

namespace Bestfirst.Tactic

private def howToInstall :=
  "The `bestfirst` command was not found. Install it with `pipx install ./.lake/packages/bestfirst`, then restart the editor."

/-- Runs the program on one line of input. An edit of the file kills it, and that ends the search. -/
private def exchange (program request : String) : CoreM (UInt32 × String × String) := do
  let child ← IO.Process.spawn { cmd := program, args := #["goal"], stdin := .piped, stdout := .piped, stderr := .piped }
  let (input, child) ← child.takeStdin
  let reply ← IO.asTask child.stdout.readToEnd .dedicated
  let errors ← IO.asTask child.stderr.readToEnd .dedicated
  discard (input.putStrLn request *> input.flush).toBaseIO
  let cancel := (← read).cancelTk?
  while !(← IO.hasFinished reply) do
    if ← (cancel.map (·.isSet)).getD (pure false) then
      child.kill
      discard child.wait
      Core.checkInterrupted
    IO.sleep 5
  return (← child.wait, ← IO.ofExcept reply.get, ← IO.ofExcept errors.get)

/-- An editor's `PATH` often lacks the folder that pipx and uv install into. -/
private def findCommand : IO (Option System.FilePath) := do
  let folders := System.SearchPath.parse ((← IO.getEnv "PATH").getD "")
  let own := (← IO.getEnv "HOME").toList.map fun (home : String) => System.FilePath.mk home / ".local" / "bin"
  ((folders ++ own).map (· / "bestfirst")).findM? fun (file : System.FilePath) => file.pathExists <&&> (not <$> file.isDir)

private def ask (request : Json) : CoreM Json := do
  let some program ← findCommand | throwError howToInstall
  let (status, reply, errors) ← exchange program.toString request.compress
  let (0, .ok json) := (status, Json.parse reply) | throwError "bestfirst: {errors}"
  return json

private def rangeOf (stx : Syntax) : Option (Nat × Nat) :=
  stx.getRange?.map fun range => (range.start.byteIdx, range.stop.byteIdx)

/--
The byte ranges of the file's `import Bestfirst`, and of its calls of the tactic. Lean's tokenizer
finds the calls, so the word does not count in a string, a comment or a longer name.
-/
private def ownText : CoreM (Array (Nat × Nat) × Array (Nat × Nat)) := do
  let input := Parser.mkInputContext (← getFileMap).source (← getFileName)
  let (header, afterHeader, _) ← Parser.parseHeader input
  let imports := header.raw[2].getArgs.filter fun line => line.getArgs.any (·.getId == `Bestfirst)
  let env ← getEnv
  let options ← getOptions
  let run (parser : Parser.ParserFn) (pos : String.Pos.Raw) :=
    parser.run input { env, options } (Parser.getTokenTable env) ((Parser.mkParserState "").setPos pos)
  let mut calls := #[]
  let mut pos := afterHeader.pos
  while !input.atEnd pos do
    let token := run (Parser.tokenFn []) pos
    -- A tactic's name is no reserved word, so it comes as an identifier.
    let word := if token.hasError then "" else
      if token.stxStack.back.getId == `bestfirst then "bestfirst" else token.stxStack.back.getAtomVal
    let mut after := token
    if word == "bestfirst" then
      after := run (Parser.categoryParser `tactic Parser.leadPrec).fn pos
      unless after.hasError do calls := calls ++ (rangeOf after.stxStack.back).toArray
    else if word == "/--" || word == "/-!" then
      after := run (Parser.finishCommentBlock false 1) token.pos
    pos := if after.hasError || after.pos == pos then input.next pos else after.pos
    pos := (run Parser.whitespace pos).pos
  return (imports.filterMap rangeOf, calls)

/-- Warns of the declarations that the proof uses and that have a `sorry` or an error. -/
private def warnOfSorries (goal : MVarId) : MetaM Unit := do
  let stated := (← instantiateMVars (← goal.getType)).getUsedConstants
  let used := (← instantiateMVars (.mvar goal)).getUsedConstants.filter (!stated.contains ·)
  let mut pending := used.toList
  let mut seen : NameSet := {}
  let mut names : Array Name := #[]
  -- `grind` and `simp` put their work into lemmas of their own, which mean nothing to the reader.
  while !pending.isEmpty do
    let name := pending.head!
    pending := pending.tail
    if seen.contains name || !(← collectAxioms name).contains ``sorryAx then continue
    seen := seen.insert name
    match (← getConstInfo name).value? (allowOpaque := true) with
    | some value =>
      if (privateToUserName name).isInternalDetail then pending := value.getUsedConstants.toList ++ pending
      else names := names.push name
    | none => names := names.push name
  unless names.isEmpty do
    let listed := MessageData.andList (names.toList.map fun name => m!"`{MessageData.ofConstName name}`")
    logWarning m!"This proof rests on a `sorry` or a failed proof in {listed}, so the goal may be false."

/--
Searches for a proof of the goal, and offers it as a replacement.

`bestfirst (seconds := 60) [foo, bar]` sets the time limit, and names lemmas that may help.
-/
elab "bestfirst" seconds:(atomic(" (" &"seconds") " := " num ")")? lemmas:(" [" ident,* "]")? : tactic => withMainContext do
  let call ← getRef
  let some ⟨start, stop⟩ := call.getRange? (canonicalOnly := true) | throwError "`bestfirst` cannot be used inside a macro"
  let map ← getFileMap
  let names := (lemmas.map (·.raw[1].getSepArgs)).getD #[]
  let (imports, calls) ← ownText
  let goal ← getMainGoal
  let reply ← ask <| Json.mkObj [
    ("imports", toJson imports), ("calls", toJson calls),
    ("file", ← getFileName), ("text", map.source), ("start", toJson start.byteIdx), ("stop", toJson stop.byteIdx),
    ("goal", (← Meta.ppGoal goal).pretty), ("seconds", toJson (seconds.bind (·.raw[3].isNatLit?))),
    ("lemmas", toJson (names.map (·.getId.toString)))]
  for warning in (reply.getObjValAs? (Array String) "warnings").toOption.getD #[] do logWarning warning
  if let .ok notice := reply.getObjValAs? String "notice" then logInfo notice
  let .ok proof := reply.getObjValAs? String "proof" | throwError "{(reply.getObjValAs? String "message").toOption.getD "no proof"}"
  let replacement ← IO.ofExcept (reply.getObjValAs? String "replacement")
  match Parser.runParserCategory (← getEnv) `tactic s!"({proof.replace "\n" "\n "})" with
  | .error message => throwError "bestfirst found a proof that does not parse here:\n{proof}\n{message}"
  | .ok steps =>
    -- Its places are in its own text, and would mislead the editor.
    let steps := steps.rewriteBottomUp (·.setInfo (.fromRef call))
    focusAndDone (withoutRecover (evalTactic steps))
    warnOfSorries goal
  -- A proof that starts on the next line also replaces the blank before the call.
  let first := if replacement.startsWith "\n" then { start with byteIdx := start.byteIdx - 1 } else start
  Meta.Tactic.TryThis.addSuggestion call { suggestion := .string replacement } (origSpan? := Syntax.ofRange ⟨first, stop⟩)

end Bestfirst.Tactic

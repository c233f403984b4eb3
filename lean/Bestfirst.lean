module

public meta import Lean.Elab.Tactic.Basic
public meta import Lean.Meta.Tactic.TryThis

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

/--
Searches for a proof of the goal, and offers it as a replacement.

`bestfirst (seconds := 60) [foo, bar]` sets the time limit, and names lemmas that may help.
-/
elab "bestfirst" seconds:(atomic(" (" &"seconds") " := " num ")")? lemmas:(" [" ident,* "]")? : tactic => withMainContext do
  let call ← getRef
  let some ⟨start, stop⟩ := call.getRange? (canonicalOnly := true) | throwError "`bestfirst` cannot be used inside a macro"
  let map ← getFileMap
  let names := (lemmas.map (·.raw[1].getSepArgs)).getD #[]
  let reply ← ask <| Json.mkObj [
    ("file", ← getFileName), ("text", map.source), ("start", toJson start.byteIdx), ("stop", toJson stop.byteIdx),
    ("goal", (← Meta.ppGoal (← getMainGoal)).pretty), ("seconds", toJson (seconds.bind (·.raw[3].isNatLit?))),
    ("lemmas", toJson (names.map (·.getId.toString)))]
  let .ok proof := reply.getObjValAs? String "proof" | throwError "{(reply.getObjValAs? String "message").toOption.getD "no proof"}"
  let replacement ← IO.ofExcept (reply.getObjValAs? String "replacement")
  match Parser.runParserCategory (← getEnv) `tactic s!"({proof.replace "\n" "\n "})" with
  | .error message => throwError "bestfirst found a proof that does not parse here:\n{proof}\n{message}"
  | .ok steps =>
    -- Its places are in its own text, and would mislead the editor.
    let steps := steps.rewriteBottomUp (·.setInfo (.fromRef call))
    focusAndDone (withoutRecover (evalTactic steps))
  -- A proof that starts on the next line also replaces the blank before the call.
  let first := if replacement.startsWith "\n" then { start with byteIdx := start.byteIdx - 1 } else start
  Meta.Tactic.TryThis.addSuggestion call { suggestion := .string replacement } (origSpan? := Syntax.ofRange ⟨first, stop⟩)

end Bestfirst.Tactic

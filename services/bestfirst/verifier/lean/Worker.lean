import Bestfirst.Conjecture
import Bestfirst.Extract
import Bestfirst.Identity
import Bestfirst.Judge
import Bestfirst.Plan
import Bestfirst.Premises
import Bestfirst.Refute
import Bestfirst.Serve

/-!
The worker. It imports one header, elaborates files, and runs tactics.

It owns no state that matters. A request names a state by its recipe (file, goal, tactic path), and
whatever the caches lack is replayed.
-/

open Lean Elab Bestfirst

structure Worker where
  imported : Command.State
  commands : Recent Elaborated
  documents : Recent Document
  states : Recent ProofState
  premises : Premises.Index

def load (request : Request) : IO Worker := do
  let options := (← request.get (Array (String × String)) "options").foldl
    (fun options (name, value) => options.set name.toName value) ({} : Options)
  let imported ← importForElaboration (← request.get String "header")
    (← request.get String "module").toName options
    (← request.get _ "dynlibs") (← request.get _ "plugins")
  return { imported, commands := ← Recent.new 2000, documents := ← Recent.new 16
           states := ← Recent.new (← request.get Nat "states"), premises := ← Premises.Index.new }

/-- Whether the statement of `name` rests on a declaration that Lean rejected. -/
partial def restsOnError (env : Environment) (broken : NameSet) (name : Name) : StateM NameSet Bool := do
  if (← get).contains name || !isOwn env name then return false
  modify (·.insert name)
  let some info := env.find? name | return false
  let used := (info.type :: info.value?.toList).flatMap (·.getUsedConstants.toList)
  return broken.contains name || (← used.anyM (restsOnError env broken))

def describe (document : Document) : Json :=
  let failed (command : Elaborated) := command.diagnostics.any (·.severity == "error")
  let broken := NameSet.ofArray <| (document.commands.filter failed).flatMap (·.declared.map (·.name))
  let commands := document.commands.map fun command =>
    let holes := command.holes.map fun hole => json% {
      name: $(hole.name.toString), line: $(hole.start.line), column: $(hole.start.column),
      end_line: $(hole.stop.line), end_column: $(hole.stop.column), slot: $(hole.slot),
      anchor: $(hole.anchor), goals: $(hole.states.map (·.2)), is_proof: $(hole.isProof),
      unstated: $(hole.unstated.map toString),
      display_name: $(if hole.name.isAnonymous || isExample hole.name then "example"
                      else (privateToUserName hole.name).toString) }
    let rests := !broken.isEmpty && !command.holes.isEmpty && command.declared.any fun declared =>
      (restsOnError declared.env (broken.erase declared.name) declared.name).run' {}
    json% { first_line: $(command.firstLine), last_line: $(command.stop.line), holes: $holes,
            names: $(command.declared.map (privateToUserName ·.name |>.toString)),
            diagnostics: $(command.diagnostics), auto_bound: $(command.autoBound.map toString),
            rests_on_error: $rests, last_column: $(command.stop.column),
            example_at: $(command.exampleAt.map fun place => (place.line, place.column)) }
  json% { commands: $commands, completion: $(document.completion) }

def Worker.document (worker : Worker) (request : Request) : IO Document := do
  let some document ← worker.documents.find? (hash (← request.get String "file"))
    | throw <| .userError "unknown file"
  return document

/-- States go when their file does, since they would keep its environment alive. -/
def Worker.keepDocument (worker : Worker) (file : String) (document : Document) : IO Unit := do
  let before := (← worker.documents.values).size
  worker.documents.insert (hash file) document
  let documents ← worker.documents.values
  if documents.size < before then
    let roots := Std.HashSet.ofArray (documents.flatMap (·.roots.map (·.1)))
    worker.states.retain (roots.contains ·.scope.root)

def childKey (parent : UInt64) (tactic : String) (part : Option Nat) : UInt64 :=
  mixHash parent (hash (tactic, part))

/-- Keep the state after a tactic: whole, or as its independent parts. -/
def Worker.keep (worker : Worker) (parent : UInt64) (tactic : String) (state : ProofState)
    (split : Bool) : MetaM (Array ProofState) := do
  let parts ← if split then independentParts state.goals else pure #[state.goals]
  (parts.filter (!·.isEmpty)).mapIdxM fun index goals => do
    let part ← state.narrow goals
    worker.states.insert (childKey parent tactic (if split then index else none)) part
    return part

/-- Lean makes the equations of a definition on demand, in each state that lacks them. -/
def withEquations (root : ProofState) : MetaM ProofState := do
  let terms ← (← visibleLocals).mapM (instantiateMVars ·.type)
  let env ← getEnv
  for name in (← definitionsIn (terms.push (← instantiateMVars (← root.goals.head!.getType)))).filter (isOwn env) do
    discard (Meta.getEqnsFor? name)
  return { ← root.advance root.goals with scope := { root.scope with env := ← getEnv } }

/-- The state that a request names. Each replayed step is announced, to restart its owner's clock. -/
def Worker.state (worker : Worker) (request : Request) : IO (UInt64 × ProofState) := do
  let some (rootKey, root) := (← worker.document request).roots[← request.get Nat "goal"]?
    | throw <| .userError "unknown goal"
  let limits : Limits := { heartbeats := 0, cancel := request.cancel }
  let path := (← request.get (Array (String × Option Nat)) "path").toList.reverse
  let keyOf (path : List (String × Option Nat)) :=
    path.foldr (fun (tactic, part) parent => childKey parent tactic part) rootKey
  -- From the end, so that the states above one that is kept need not be.
  let rec reach (path : List (String × Option Nat)) : IO ProofState := do
    if let some known ← worker.states.find? (keyOf path) then
      return known
    match path with
    | [] =>
      let root := { root with scope.root := rootKey }
      let ready := (← root.run limits (withEquations root)).toOption.getD root
      worker.states.insert rootKey ready
      return ready
    | (tactic, part) :: before =>
      let .ok (next, _) ← step (← reach before) limits tactic | throw <| .userError s!"cannot replay {tactic}"
      let parts ← next.runIO limits (worker.keep (keyOf before) tactic next part.isSome)
      let some found := parts[part.getD 0]? | throw <| .userError s!"cannot replay {tactic}"
      request.emit "replayed"
      return found
  return (keyOf path, ← reach path)

def Worker.run (worker : Worker) (request : Request) : IO Unit := do
  let (key, state) ← worker.state request
  request.emit "started"
  let limits : Limits := { heartbeats := ← request.get Nat "heartbeats", cancel := request.cancel }
  let split ← request.get Bool "split"
  let explain ← request.get Bool "errors"
  for tactic in ← request.get (Array String) "tactics" do
    let result ← match ← step state limits tactic with
      | .error error => pure (.error error)
      | .ok (next, written) => next.run limits do
        return (written, ← (← worker.keep key written next split).mapM (printGoals ·.goals))
    if ← request.cancel.isSet then
      return
    match result with
    | .ok (written, goals) =>
      request.emit <| json% { outcome: $(if goals.isEmpty then "closed" else "open"), goals: $goals,
                              tactic: $written }
      if goals.isEmpty && (← request.get Bool "until_closed") then
        return
    | .error error =>
      let outcome := if error.toMessageData.hasTag (· == `runtime.maxHeartbeats) then "timeout" else "error"
      let text ← if explain then some <$> error.toMessageData.toString else pure none
      request.emit <| json% { outcome: $outcome, error: $text }

/-- One export for the named declarations of the chosen commands, and one for each `example`.
With no choice of commands, everything that the file declares is a target. -/
def exportTargets (document : Document) (chosen : Option (Array Nat)) : IO Json := do
  let env := document.env.toKernelEnv
  let indices := chosen.getD (Array.range document.commands.size)
  let declared := indices.flatMap fun index =>
    (document.commands[index]?.map (·.declared)).getD #[] |>.map (index, ·)
  let (examples, named) := declared.partition (isExample ·.2.name)
  let everything := env.constants.foldStage2 (s := #[]) fun names name info =>
    if info.isUnsafe || info.isPartial || info.isAxiom then names else names.push name
  let targets := if chosen.isSome then named.map (·.2.name) else everything
  let examples ← examples.mapM fun (index, declared) =>
    return (toString index, ← Export.write declared.env.toKernelEnv #[declared.name])
  return Json.mkObj (("named", ← Export.write env targets) :: examples.toList)

/-- Answer one of `core/questions.py` about the first goal of a state. -/
def Worker.ask (worker : Worker) (op : String) (request : Request) : IO Json := do
  let (_, state) ← worker.state request
  let limits : Limits := { heartbeats := ← request.get Nat "heartbeats", cancel := request.cancel }
  let goal := state.goals.head!
  state.runIO limits do
    match op with
    | "outline" => outline goal (← request.get _ "tactics")
    | "identify" => identify goal
    | "read_steps" => toJson <$> (← request.get (Array String) "texts").mapM (readStep ·)
    | "conjecture" => conjectures state.scope goal (← request.get _ "explore")
    | "premises" =>
      let hole := hash (← request.get String "file", ← request.get Nat "goal")
      Premises.select worker.premises worker.imported.env state.scope hole goal
    | "refute" =>
      let statement ← if ← request.get Bool "declaration" then pure state.scope.statement
        else closeGoal goal (← request.get _ "ignored")
      refute state limits statement (← request.get _ "cases")
    | _ => throwError "unexpected request `{op}`"

def Worker.answer (worker : Worker) (op : String) (request : Request) : IO Json := do
  match op with
  | "open" =>
    let document ← Document.elaborate worker.imported worker.commands (← request.get String "text")
      (← request.get Bool "async") request.cancel
    worker.keepDocument (← request.get String "file") document
    return describe document
  | "run" => worker.run request; return .null
  | "extract" =>
    let limits : Limits := { heartbeats := ← request.get Nat "heartbeats", cancel := request.cancel }
    extract worker.imported (← request.get String "text") limits request.cancel
  | "export" => exportTargets (← worker.document request) (← request.get _ "commands")
  | _ => worker.ask op request

def main (arguments : List String) : IO UInt32 := do
  let loaded ← IO.mkRef none
  serve arguments fun op request => do
    match ← loaded.get with
    | some worker => Worker.answer worker op request
    | none => loaded.set (some (← load request)); return .null

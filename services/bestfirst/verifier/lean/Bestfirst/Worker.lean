import Bestfirst.Check.Targets
import Bestfirst.File.Describe
import Bestfirst.Steps.Errors
import Bestfirst.Steps.Extract
import Bestfirst.Core.Part
import Bestfirst.Steps.Plan
import Bestfirst.Steps.Probe

/-!
The worker. It imports one header, elaborates files, and runs tactics.

It owns no state that matters. A request names a state by its recipe (file, goal, tactic path), and
whatever the caches lack is replayed.

Its `main` is written by `environments/programs.py`, with the optional parts that build.
-/

open Lean Elab Bestfirst

structure Worker where
  imported : Command.State
  fileName : String
  commands : LruCache Elaborated
  documents : LruCache Document
  states : LruCache ProofState
  parts : List Part

def load (parts : List (IO Part)) (request : Request) : IO Worker := do
  let options := (← request.get (Array (String × String)) "options").foldl
    (fun options (name, value) => options.set name.toName value) ({} : Options)
  let (parts, module) := (← parts.mapM id, (← request.get String "module").toName)
  let env ← match ← request.get (Option String) "snapshot", parts.findSome? (·.restore?) with
    | some file, some restore => (·.setMainModule module) <$> restore file options
    | _, _ =>
      let (dynlibs, plugins) := (← request.get _ "dynlibs", ← request.get _ "plugins")
      markLibraries <$> importForElaboration (← request.get String "header") module options dynlibs plugins
  return { imported := ← firstState env options
           fileName := ← request.get String "file_name"
           commands := ← LruCache.new 2000, documents := ← LruCache.new 16
           states := ← LruCache.new (← request.get Nat "states"), parts }

/-- The imported modules that declare something, each as the parts of its name. -/
def modulesOf (env : Environment) : Array (List String) :=
  (env.header.modules.zip env.header.moduleData).filterMap fun (imported, data) =>
    if data.constNames.isEmpty then none else imported.module.components.map (·.toString (escape := false))

def limitsOf (request : Request) : IO Limits :=
  return { heartbeats := ← request.get Nat "heartbeats", axioms := ← request.get _ "axioms", cancel := request.cancel }

/-- For a new step. One that is replayed has passed before. -/
def limitsOfStep (request : Request) : IO Limits :=
  return { ← limitsOf request with ownCode := ← request.get _ "own_code" }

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

/-- Run a whole proof, and keep the states of its gaps. -/
def Worker.probe (worker : Worker) (parent : UInt64) (state : ProofState) (limits : Limits) (text : String) : IO Probe.Result := do
  let result ← Probe.run state limits text
  for (_, gap) in result.gaps, index in [:result.gaps.size] do
    worker.states.insert (childKey parent (Probe.mark ++ text) index) gap
  return result

/-- The state that a request names. Each replayed step is announced, to restart its owner's clock. -/
def Worker.state (worker : Worker) (request : Request) : IO (UInt64 × ProofState) := do
  let some (rootKey, root) := (← worker.document request).roots[← request.get Nat "goal"]?
    | throw <| .userError "unknown goal"
  let limits : Limits := { ← limitsOf request with heartbeats := 0 }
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
      let ready := (← root.run limits (worker.parts.foldlM (fun state part => part.prepare state) root : MetaM _)).toOption.getD root
      worker.states.insert rootKey ready
      return ready
    | (tactic, part) :: before =>
      let parent ← reach before
      let parts ← if tactic.startsWith Probe.mark then
          -- A proof with errors may run for ever, so it keeps a limit: that of a whole proof.
          let limits := { limits with heartbeats := ← request.get Nat "proof_heartbeats" }
          (·.gaps.map (·.2)) <$> worker.probe (keyOf before) parent limits (sliceFrom tactic Probe.mark.rawEndPos)
        else do
          let .ok (next, _) ← step parent limits tactic | throw <| .userError s!"cannot replay {tactic}"
          next.runIO limits (worker.keep (keyOf before) tactic next part.isSome)
      let some found := parts[part.getD 0]? | throw <| .userError s!"cannot replay {tactic}"
      request.emit "replayed"
      return found
  return (keyOf path, ← reach path)

def Worker.run (worker : Worker) (request : Request) : IO Unit := do
  let (key, state) ← worker.state request
  request.emit "started"
  let limits ← limitsOfStep request
  let split ← request.get Bool "split"
  let explain ← request.get Bool "errors"
  let printError ← errorPrinter state limits
  let slice ← request.get (Option Float) "slice_seconds"
  let secondsSince (start : Nat) : BaseIO Float := return ((← IO.monoNanosNow) - start).toFloat / 1e9
  let begun ← IO.monoNanosNow
  for tactic in ← request.get (Array String) "tactics" do
    let start ← IO.monoNanosNow
    let result ← match ← (worker.parts.findSome? (·.step?)).getD step state limits tactic with
      | .error error => pure (.error error)
      | .ok (next, written) => next.run limits do
        let parts ← worker.keep key written next split
        return (written, ← parts.mapM (printGoals ·.goals), ← parts.mapM (goalsKey ·.goals))
    if ← request.cancel.isSet then
      return
    let seconds ← secondsSince start
    match result with
    | .ok (written, goals, keys) =>
      request.emit <| json% { outcome: $(if goals.isEmpty then "closed" else "open"), goals: $goals,
                              keys: $(keys.map toString), tactic: $written, seconds: $seconds }
      if goals.isEmpty && (← request.get Bool "until_closed") then
        return
    | .error error =>
      let outcome := if error.toMessageData.hasTag (· == `runtime.maxHeartbeats) then "timeout" else "error"
      let text ← if explain then some <$> printError error.toMessageData else pure none
      request.emit <| json% { outcome: $outcome, error: $text, seconds: $seconds,
                              «axiom»: $((refusedAxiom? error).map toString) }
    let spent ← secondsSince begun
    if slice.any (· < spent) then
      return

/-- Answer one of `core/contracts/questions.py` about the first goal of a state. -/
def Worker.ask (worker : Worker) (op : String) (request : Request) : IO Json := do
  let (_, state) ← worker.state request
  let limits ← limitsOf request
  state.runIO limits do
    if op == "read_steps" then return toJson (← (← request.get (Array String) "texts").mapM (readStep ·))
    let some answer := worker.parts.findSome? (·.questions.lookup op) | throwError "unexpected request `{op}`"
    answer { request with state, limits }

def Worker.answer (worker : Worker) (op : String) (request : Request) : IO Json := do
  match op with
  | "open" =>
    let known := { commands := worker.commands, documents := ← worker.documents.values }
    let mode := { async := ← request.get Bool "async", skip := ← request.get Bool "skip"
                  fileName := worker.fileName, avoid := ← request.get _ "avoid" }
    let generated := (← request.get (Option Generated) "generated").getD {}
    let document ← Document.elaborate worker.imported known (← request.get String "text") mode request.cancel (generated := generated)
    worker.keepDocument (← request.get String "file") document
    return describe document
  | "run" => worker.run request; return .null
  | "probe" =>
    let ((key, state), text, limits) := (← worker.state request, ← request.get String "text", ← limitsOfStep request)
    let heartbeats := (limits.heartbeats.toFloat * (← request.get Float "effort")).toUInt64.toNat + 1
    Probe.describe text (← worker.probe key state { limits with heartbeats } text) limits
  | "extract" =>
    let limits : Limits := { heartbeats := ← request.get Nat "heartbeats", cancel := request.cancel }
    extract worker.imported worker.fileName (← request.get String "text") limits request.cancel
  | "export" => exportCommands (← worker.document request) (← request.get _ "commands")
  | _ =>
    let some answer := worker.parts.findSome? (·.requests.lookup op) | worker.ask op request
    answer request worker.imported.env

def Worker.main (parts : List (IO Part)) (arguments : List String) : IO UInt32 := do
  let loaded ← IO.mkRef none
  serve arguments fun op request => do
    match ← loaded.get with
    | some worker => Worker.answer worker op request
    | none =>
      let worker ← load parts request
      loaded.set (some worker)
      return toJson (modulesOf worker.imported.env)

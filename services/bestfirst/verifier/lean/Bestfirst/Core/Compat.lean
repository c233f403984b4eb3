import Lean

/-! The calls of the required parts whose shape changes between Lean releases. -/

open Lean Elab

namespace Bestfirst

abbrev Pos := String.Pos.Raw

def slice (text : String) (start stop : Pos) : String :=
  String.Pos.Raw.extract text start stop

def sliceFrom (text : String) (start : Pos) : String :=
  slice text start text.rawEndPos

def trim (text : String) : String :=
  text.trimAscii.copy

def parseHeader (text : String) : IO (HeaderSyntax × Parser.ModuleParserState × MessageLog) :=
  Parser.parseHeader (Parser.mkInputContext text "<input>")

/-- Import for elaboration. This runs the initializers of the imported modules. -/
def importForElaboration (header : String) (mainModule : Name) (options : Options)
    (dynlibs plugins : Array String) : IO Environment := do
  let (stx, _, _) ← parseHeader header
  dynlibs.forM (loadDynlib ⟨·⟩)
  unsafe enableInitializersExecution
  let (env, messages) ← processHeader stx options {} (Parser.mkInputContext header "<input>")
    (trustLevel := 1024) (plugins := plugins.map ({ path := ⟨·⟩, initFn? := none })) (leakEnv := true)
    (mainModule := mainModule)
  if let some message := messages.toList.find? (·.severity == .error) then
    throw <| .userError (← message.data.toString)
  return env

/-- The state before a file's first command. The imports have declared the options that it may have. -/
def firstState (env : Environment) (options : Options) : IO Command.State :=
  return Command.mkState env {} (← Language.Lean.reparseOptions options)

/-- Import declarations alone, proofs included. No code of the imported modules runs. -/
def importForKernel (header : String) : IO Environment := do
  let (stx, _, _) ← parseHeader header
  importModules stx.imports {} (leakEnv := true)

private partial def addedEntries (old new : PersistentHashMap.Node Name ConstantInfo) : Array ConstantInfo :=
  let all (node : PersistentHashMap.Node Name ConstantInfo) :=
    PersistentHashMap.foldlMAux (m := Id) (fun found _ info => found.push info) node #[]
  if unsafe ptrEq old new then #[] else
    match old, new with
    | .entries olds, .entries news => (olds.zip news).flatMap fun
      | (.ref old, .ref new) => addedEntries old new
      | (_, .ref new) => all new
      | (_, .entry _ info) => #[info]
      | (_, .null) => #[]
    | _, _ => all new

/-- The constants that `after` has and `before` lacks. The parts that the two maps share are skipped,
so the cost does not grow with the file. It waits for the kernel to finish with both. -/
def constantsSince (before after : Environment) : Array ConstantInfo :=
  let old := before.toKernelEnv.constants.map₂
  (addedEntries old.root after.toKernelEnv.constants.map₂.root).filter (!old.contains ·.name)

def axiomsOf (env : Environment) (name : Name) : Array Name :=
  let _ : MonadEnv (StateM Environment) := { getEnv := get, modifyEnv := modify }
  ((collectAxioms name : StateM Environment _).run' env).run

def kernelAdd (env : Environment) (decl : Declaration) (check := true) : IO Environment :=
  match env.addDeclCore 0 0 decl none check with
  | .ok env => pure env
  | .error error => do throw <| .userError (← (error.toMessageData {}).toString)

/-- A command whose work on the calling thread is done. -/
structure Running where
  after : Command.State
  messages : MessageLog
  info : InfoState
  tasks : Array (Language.SnapshotTask Language.SnapshotTree)

def startCommand (input : Parser.InputContext) (start : Pos) (stx : Syntax) (state : Command.State)
    (cancel : IO.CancelToken) : IO Running := do
  let ref ← IO.mkRef state
  let context : Command.Context :=
    { fileName := input.fileName, fileMap := input.fileMap, cmdPos := start, snap? := none,
      cancelTk? := cancel }
  let _ ← IO.FS.withIsolatedStreams <| EIO.toBaseIO <|
    Command.withLoggingExceptions (Command.elabCommandTopLevel stx) context ref
  let state ← ref.get
  return { after := { state with messages := {}, infoState := {}, traceState := {}, snapshotTasks := #[] }
           messages := state.messages, info := state.infoState, tasks := state.snapshotTasks }

/-- Its messages and info trees, once all that it started on other threads has ended. -/
def Running.wait (running : Running) : Array Message × Array InfoTree :=
  let later := running.tasks.flatMap fun task => task.get.getAll.flatMap (·.diagnostics.msgLog.toArray)
  (running.messages.toArray ++ later, running.info.substituteLazy.get.trees.toArray)

/-- What the info tree does not say about a `sorry`. -/
structure SorryMark where
  /-- The environment in which it was elaborated. The tree's own is a later one, where the
  declaration that holds the `sorry` already exists and would prove itself. -/
  env : Environment
  /-- The implicit binders of its type, which Lean has introduced before it. -/
  implicit : Array FVarId
  deriving TypeName

/-- Lean takes a new macro scope for each such binder, and elaborates the term in the last of them. -/
private def implicitLambdas : TermElabM (Array FVarId) := do
  let mut scope ← getCurrMacroScope
  let mut found := []
  for decl in ((← getLCtx).decls.toList.filterMap id).reverse do
    let view := extractMacroScopes decl.userName
    if decl.binderInfo.isExplicit || view.scopes.getLast? != scope then break
    found := decl.fvarId :: found
    scope := scope - 1
  return found.toArray

initialize
  Term.termElabAttribute.addBuiltin ``Parser.Term.sorry ``Term.elabSorry fun stx type? => do
    pushInfoLeaf (.ofCustomInfo { stx, value := .mk (SorryMark.mk (← getEnv) (← implicitLambdas)) })
    Term.elabSorry stx type?

def parseCommand (input : Parser.InputContext) (state : Command.State)
    (parser : Parser.ModuleParserState) : Syntax × Parser.ModuleParserState × MessageLog :=
  let scope := state.scopes.head!
  Parser.parseCommand input
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace,
      openDecls := scope.openDecls } parser {}

/-- Run a parser from `start`, in the current namespaces and options. -/
def parseAt (parser : Parser.ParserFn) (text : String) (start : Pos := 0) :
    CoreM (Except (Pos × String) (Syntax × Pos)) := do
  let env ← getEnv
  let input := Parser.mkInputContext text "<input>"
  let scope : Parser.ParserModuleContext :=
    { env, options := ← getOptions, currNamespace := ← getCurrNamespace,
      openDecls := ← getOpenDecls }
  let state := (Parser.andthenFn Parser.whitespace parser).run input scope
    (Parser.getTokenTable env) ((Parser.mkParserState text).setPos start)
  if let some (place, _, error) := state.allErrors[0]? then
    return .error (error.unexpectedTk.getPos?.getD place, state.toErrorMsg input)
  return .ok (state.stxStack.back, state.pos)

def parseAll (parser : Parser.ParserFn) (text : String) : CoreM Syntax := do
  match ← parseAt (Parser.andthenFn parser Parser.eoiFn) text with
  | .ok (stx, _) => return stx
  | .error (_, message) => throwError message

/-- The edits that `exact?` and its kin propose, in the order of their "Try this" messages. -/
def suggestedEdits (trees : PersistentArray InfoTree) (map : FileMap) : Array (Pos × Pos × String) :=
  trees.foldl (init := #[]) fun edits tree =>
    tree.foldInfo (init := edits) fun _ info edits => Id.run do
      let .ofCustomInfo custom := info | edits
      let some found := custom.value.get? Meta.Tactic.TryThis.TryThisInfo | edits
      let range := map.lspRangeToUtf8Range found.edit.range
      edits.push (range.start, range.stop, found.edit.newText)

end Bestfirst

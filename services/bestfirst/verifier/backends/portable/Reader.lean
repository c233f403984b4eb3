import Lean

/-!
Elaborates files command by command, and reports what Lean's parser and kernel make of each command.

The portable backend runs this in the interpreter of the user's own Lean. So it uses only what every
version since 4.9 has, and it leaves all interpretation to `reader.py`, which names the fields.
-/

open Lean Elab

namespace BestfirstReader

instance : MonadEnv (StateM Environment) := ⟨get, modify⟩

/-- What `#print axioms` lists. The function behind that command has moved once. -/
def axiomsOf (env : Environment) (name : Name) : List Name := by
  first
  | exact ((collectAxioms name : StateM Environment (Array Name)).run env).1.toList
  | exact (((Command.CollectAxioms.collect name).run env).run {}).2.axioms.toList

/-- Older versions have no silent messages. -/
def isSilent (message : Message) : Bool := by first | exact message.isSilent | exact false

def list (items : List Json) : Json := Json.arr items.toArray

def text (name : Name) : Json := Json.str (toString name)

def shown (name : Name) : Json := text ((privateToUserName? name).getD name).eraseMacroScopes

def place (p : Position) : Json := list [toJson p.line, toJson p.column]

/-- Where the last token ends, even if the syntax is unfinished. -/
partial def stopOf (map : FileMap) (stx : Syntax) : Option Position :=
  if stx.getArgs.isEmpty then stx.getTailPos?.map map.toPosition else stx.getArgs.findSomeRev? (stopOf map)

def span (map : FileMap) (stx : Syntax) : Json :=
  match stx.getPos?, stopOf map stx with
  | some start, some stop => list [place (map.toPosition start), place stop]
  | _, _ => Json.null

/-- The nodes whose kind ends in one of these words, outermost first. Quotations are data. -/
partial def nodes (map : FileMap) (kinds : List String) (found : List Json) (stx : Syntax) : List Json :=
  if stx.isQuot then found else if stx.isOfKind choiceKind then nodes map kinds found stx[0] else
    let found := stx.getArgs.toList.reverse.foldl (nodes map kinds) found
    match stx with
    | .node _ (.str _ kind) parts =>
      if kinds.contains kind then list [Json.str kind, span map stx, list (parts.toList.map (span map))] :: found else found
    | _ => found

def notes (log : MessageLog) : IO Json := do
  let found ← (log.toList.filter (!isSilent ·)).mapM fun message => do
    let severity := match message.severity with | .error => "error" | .warning => "warning" | _ => "info"
    return list [place message.pos, place (message.endPos.getD message.pos), Json.str severity, Json.str (← message.data.toString)]
  return list found

def termsOf : ConstantInfo → List Expr
  | .thmInfo v => [v.type, v.value]
  | .defnInfo v => [v.type, v.value]
  | .opaqueInfo v => [v.type, v.value]
  | info => [info.type]

def isOwn (env : Environment) (name : Name) : Bool := (env.getModuleIdxFor? name).isNone

def constantsSince (before after : Environment) : List ConstantInfo :=
  let old := before.constants.map₂
  after.constants.map₂.foldl (fun found name info => if old.contains name then found else info :: found) []

/-- Each binder and then the conclusion, printed in full. A hidden name stands for its type. -/
partial def statement (type : Expr) : MetaM (List Json) := do
  match type with
  | .forallE name domain body info =>
    let printed := (← Meta.ppExpr domain).pretty 1000000
    let label := if name.hasMacroScopes then s!"[{domain.getForallBody.getAppFn.constName?.getD `_} …]" else toString name
    let name := if name.hasMacroScopes then Name.mkSimple s!"hidden{hash printed}" else name
    Meta.withLocalDecl name info domain fun bound =>
      return list [Json.str label, Json.str s!"{repr info} {printed}"] :: (← statement (body.instantiate1 bound))
  | _ => return [list [Json.str "", Json.str ((← Meta.ppExpr type).pretty 1000000)]]

def statementOf (name : Name) : MetaM (List Json) :=
  withOptions (fun _ => (({} : Options).setBool `pp.all true).setBool `pp.proofs false) do
    statement (← getConstInfo name).type

/-- An example is in no compiled file, so `leanchecker` never sees it. The kernel gets it again here. -/
def recheck (info : ConstantInfo) : MetaM Unit :=
  withOptions (·.setBool `debug.skipKernelTC false) do
    let name := info.name.str "again"
    match info with
    | .thmInfo v => addDecl (.thmDecl { v with name, all := [name] })
    | .defnInfo v => addDecl (.defnDecl { v with name, all := [name] })
    | .opaqueInfo v => addDecl (.opaqueDecl { v with name, all := [name] })
    | _ => pure ()

def constant (env : Environment) (audit : Bool) (info : ConstantInfo) : Json :=
  let used := (termsOf info).foldl (fun found term => found ++ term.getUsedConstants.toList) []
  -- Only compiled code can rest on an unsafe axiom, and it claims nothing.
  let axioms := (if audit then axiomsOf env info.name else []).filter fun name => !(env.find? name).any (·.isUnsafe)
  list [text info.name, toJson (used.contains ``sorryAx && !isReservedName env info.name),
    list ((used.filter (isOwn env)).map text), list (axioms.map fun name => list [shown name, toJson (isOwn env name)])]

/-- What a command has declared. Lean discards an example, so only the info trees still have that. -/
def declarations (map : FileMap) (before : Environment) (after : Command.State) (audit : Bool) : IO (List (String × Json)) := do
  let terms : List (ContextInfo × TermInfo) := after.infoState.trees.toList.foldl (init := []) fun found tree =>
    tree.foldInfo (init := found) fun context info found =>
      match info with
      | .ofTermInfo term => if term.isBinder || term.expr.isFVar then (context, term) :: found else found
      | _ => found
  let (binders, uses) := terms.reverse.partition (·.2.isBinder)
  let bound : NameSet := binders.foldl (fun set (_, term) => if term.expr.isFVar then set.insert term.expr.fvarId!.name else set) {}
  let unbound := uses.filterMap fun (_, term) => (term.lctx.find? term.expr.fvarId!).bind fun found =>
    if found.binderInfo == .implicit && !bound.contains found.fvarId.name && term.stx.isIdent && !found.userName.hasMacroScopes
    then some (list [text found.userName, span map term.stx]) else none
  let written := binders.filter fun (_, term) => term.expr.isConst && !before.contains term.expr.constName!
  let examples := written.filter fun (_, term) => term.expr.constName!.components.contains `_example
  let discarded := examples.map fun (context, _) => (context, constantsSince after.env context.env)
  let named ← (examples ++ written.filter (after.env.contains ·.2.expr.constName!)).mapM fun (context, term) => do
    let name := term.expr.constName!
    let printed ← if audit then context.runMetaM {} (statementOf name) else pure []
    return list [shown name, span map term.stx, list printed]
  let rejected ← (if audit then discarded else []).findSomeM? fun (context, own) =>
    (do context.runMetaM {} (own.forM recheck); return none) <|> pure (some "the kernel rejects the example")
  let constants := discarded.foldl (fun found (context, own) => found ++ own.map (constant context.env audit))
    ((constantsSince before after.env).map (constant after.env audit))
  return [("constants", list constants), ("named", list named), ("unbound", list unbound), ("rejected", toJson rejected)]

def parse (input : Parser.InputContext) (state : Command.State) (parser : Parser.ModuleParserState) :=
  let scope := state.scopes.head!
  Parser.parseCommand input
    { env := state.env, options := scope.opts, currNamespace := scope.currNamespace, openDecls := scope.openDecls } parser {}

def run (input : Parser.InputContext) (state : Command.State) (parser : Parser.ModuleParserState) (stx : Syntax) : IO Command.State := do
  let scopes := state.scopes.map fun scope => { scope with opts := scope.opts.setBool `Elab.async false }
  let commandState := { state with scopes, messages := {}, infoState := { enabled := true } }
  let (_, after) ← ((Frontend.elabCommandAtFrontend stx).run { inputCtx := input }).run { commandState, parserState := parser, cmdPos := parser.pos }
  return after.commandState

structure Request where
  text : String
  kinds : List String
  /-- Reading ends before a command with syntax of one of these kinds is run. -/
  refused : List String
  /-- The commands whose statements and axioms are wanted, by their index. -/
  audited : Nat → Bool

partial def commands (request : Request) (input : Parser.InputContext) (state : Command.State)
    (parser : Parser.ModuleParserState) (found : Array Json) : IO (Array Json) := do
  let (stx, next, errors) := parse input state parser
  if stx.isOfKind ``Parser.Command.eoi && !errors.hasErrors then return found
  let map := input.fileMap
  let refused := if request.refused.isEmpty then none else stx.find? (request.refused.contains <| toString ·.getKind)
  let after ← run input state parser (if refused.isSome then mkNullNode else stx)
  let found := found.push <| Json.mkObj <| [("span", span map stx), ("nodes", list (nodes map request.kinds [] stx)),
    ("refused", toJson (refused.map (span map))), ("syntax_errors", ← notes errors), ("notes", ← notes after.messages)] ++
    (← declarations map state.env after (request.audited found.size))
  if refused.isSome || Parser.isTerminalCommand stx then return found
  commands request input after next found

def requestOf (line : String) : Except String Request := do
  let json ← Json.parse line
  let audited := (json.getObjValAs? (List Nat) "audited").toOption
  return { text := ← json.getObjValAs? String "text", kinds := ← json.getObjValAs? (List String) "kinds",
           refused := ← json.getObjValAs? (List String) "refused", audited := fun index => audited.all (·.contains index) }

partial def serve (requests replies : IO.FS.Stream) (mark : String) (state : Command.State) : IO Unit := do
  let line ← requests.getLine
  unless line.isEmpty do
    let request ← IO.ofExcept (requestOf line)
    let found ← commands request (Parser.mkInputContext request.text "<input>") state {} #[]
    replies.putStr s!"\n{mark}{(Json.arr found).compress}\n"
    replies.flush
    serve requests replies mark state

end BestfirstReader

open BestfirstReader in
/-- The arguments are what begins a reply, the module's name, and commands that set its options. The first line of input is the header. -/
unsafe def main (arguments : List String) : IO Unit := do
  let mark :: name :: settings := arguments | throw (IO.userError "too few arguments")
  enableInitializersExecution
  let input := Parser.mkInputContext (← (← IO.getStdin).getLine) "<input>"
  let (header, _, log) ← Parser.parseHeader input
  let (env, log) ← processHeader header (({} : Options).setBool `experimental.module true) log input
  let state ← settings.foldlM (init := Command.mkState (env.setMainModule name.toName) {} {}) fun state setting =>
    let input := Parser.mkInputContext setting "<option>"
    run input state {} (parse input state {}).1
  let replies ← IO.getStdout
  replies.putStr s!"\n{mark}{(← notes log).compress}\n"
  replies.flush
  unless log.hasErrors do
    serve (← IO.getStdin) replies mark state

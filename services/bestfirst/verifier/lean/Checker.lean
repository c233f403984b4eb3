import Bestfirst.Check.Judge
import Bestfirst.Core.Avoid
import Bestfirst.Core.Serve

/-! The checker. It reads headers and judges exported declarations, and runs no code of any file. -/

open Lean Bestfirst

/-- The header in one spelling, so that files with the same imports share workers. -/
def readHeader (text : String) : IO Json := do
  let (stx, _, messages) ← parseHeader text
  let words (stx : Syntax) := Id.run do
    let mut found := #[]
    for node in stx.topDown do
      if node.isAtom then found := found.push node.getAtomVal
      if node.isIdent then found := found.push node.getId.toString
    return " ".intercalate found.toList
  let lines := (#[stx.raw[0], stx.raw[1]] ++ stx.raw[2].getArgs).map words |>.filter (· != "")
  let map := text.crlfToLf.toFileMap
  let errors ← messages.toList.mapM fun message => return json% {
    line: $(message.pos.line), column: $(message.pos.column), message: $(← message.data.toString) }
  let imports := stx.raw[2].getArgs.map fun line => json% {
    module: $((line.find? (·.isIdent)).map (·.getId.toString)),
    line: $((map.toPosition (line.getPos?.getD 0)).line) }
  return json% { header: $("\n".intercalate lines.toList), imports: $imports, errors: $errors }

def describeAxiom (replayed : Replayed) (name : Name) : Json :=
  let kind := if replayed.exported.writtenAxioms.contains name then .other else axiomKind replayed.env name
  json% { name: $((privateToUserName name).toString), kind: $kind, own: $(isLocal replayed.env name) }

/-- A judgement on each command of one exported environment. With nothing `submitted`, it is a whole file's. -/
def judge (imported : Environment) (memo : Memo) (submitted finished : Json) : IO (Array Json) := do
  let after ← replay imported finished (check := true)
  let before? ← if submitted.isNull then pure none else some <$> replay imported submitted (check := false)
  let (own, confirmed) := (← IO.mkRef {}, ← IO.mkRef {})
  after.exported.commands.mapIdxM fun position command => do
    try
      let found ← after.assumptionsOf memo own command before?.isNone
      let mut (took, earlier) := ([], [])
      if let some before := before? then
        let some original := before.exported.commands[position]?.filter (·.index == command.index)
          | throw <| .userError "the proof declares something"
        took ← compare before.env after.env before.exported.allowedBinders original command confirmed
        if found.axioms.any fun name => name != ``sorryAx && axiomKind after.env name != .standard then
          earlier := (← before.assumptionsOf memo (← IO.mkRef {}) original false).axioms.toList
      return json% { command: $(command.index), constants: $(command.constants.length), took: $took,
                     axioms: $(found.axioms.toArray.map (describeAxiom after)),
                     submitted_axioms: $(earlier.map (privateToUserName · |>.toString)),
                     sorries: $((found.sorries.toList.map (userName after.env)).eraseDups) }
    catch error =>
      return json% { command: $(command.index), error: $(toString error) }

def main (arguments : List String) : IO UInt32 := do
  let imported ← IO.mkRef none
  let memo ← IO.mkRef {}
  serve arguments fun op request => do
    match op, ← imported.get with
    | "header", _ => readHeader (← request.get String "text")
    | "load", none =>
      imported.set (some (← importForKernel (← request.get String "header")))
      return .null
    | "judge", some env =>
      toJson <$> judge env memo (request.body.getObjValD "submitted") (request.body.getObjValD "finished")
    | _, _ => throw <| .userError s!"unexpected request `{op}`"

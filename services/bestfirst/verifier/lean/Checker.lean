import Bestfirst.Judge
import Bestfirst.Serve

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

/-- `foo._proof_1` is `foo` to a user. -/
def userName (name : Name) : String :=
  let parts := (privateToUserName name).components.takeWhile fun part =>
    isExample part || !part.isInternalDetail
  if isExample name then "example" else (parts.foldl (· ++ ·) Name.anonymous).toString

def judge (imported : Environment) (memo : Memo) (submitted finished : Json) : IO Json := do
  let after ← replay imported finished
  let before ← if submitted.isNull then pure after else replay imported submitted
  let own ← IO.mkRef {}
  toJson <$> before.targets.mapM fun target => do
    try
      unless isLocal after.env target do
        let cause := after.rejected.find? target |>.getD "it is unsafe, or was not declared"
        let first := after.rejected.toList.find? fun (_, error) => !error.contains "unknown constant"
        throw <| .userError s!"the kernel rejects `{userName target}`: {
          if cause.contains "unknown constant" then (first.map (·.2)).getD cause else cause}"
      let gained ← if submitted.isNull then pure false else compare before.env after.env target
      let found ← grounds after.env memo own target
      return json% { name: $(target.toString), gained_instance: $gained,
                     axioms: $(found.axioms.toArray.map toString),
                     sorries: $((found.sorries.toList.map userName).eraseDups) }
    catch error =>
      return json% { name: $(target.toString), error: $(toString error) }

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
      judge env memo (request.body.getObjValD "submitted") (request.body.getObjValD "finished")
    | _, _ => throw <| .userError s!"unexpected request `{op}`"

import Bestfirst.Core.Compat

/-!
The transport of both programs: one JSON value a line, on two descriptors of their own, so that
what a tactic prints cannot be taken for a reply.

A request is `{"op": ...}`. Its answer is any number of `{"item": ...}` lines, then one line of
`{"done": ...}` or `{"failed": message}`. The line `interrupt` asks the current request to stop.
-/

open Lean

namespace Bestfirst

structure Request where
  body : Json
  cancel : IO.CancelToken
  emit : Json → IO Unit

def Request.get (request : Request) (α : Type) [FromJson α] (field : String) : IO α :=
  IO.ofExcept (request.body.getObjValAs? α field)

/-- Reads on its own thread, so that a busy process still ends when its owner dies. -/
private def listen (input : IO.FS.Handle) (queue : Std.CloseableChannel.Sync (String × IO.CancelToken)) :
    IO Unit := do
  let mut cancel ← IO.CancelToken.new
  repeat
    match ← input.getLine with
    | "" => IO.Process.forceExit 0
    | "interrupt\n" => cancel.set
    | line =>
      cancel ← IO.CancelToken.new
      queue.send (line, cancel)

def serve (arguments : List String) (answer : String → Request → IO Json) : IO UInt32 := do
  let [requests, replies] := arguments | throw <| .userError "usage: PROGRAM REQUESTS REPLIES"
  initSearchPath (← findSysroot)
  -- An interpreted program has its own modules on the path, where they could hide a project's.
  let own ← IO.getEnv "OWN_LEAN_PATH"
  searchPathRef.modify (·.filter (own != ·.toString))
  let input ← IO.FS.Handle.mk requests .read
  let output ← IO.FS.Handle.mk replies .write
  let send (kind : String) (value : Json) : IO Unit := do
    output.putStr ((Json.mkObj [(kind, value)]).compress.push '\n')
    output.flush
  let queue := (← Std.CloseableChannel.new).sync
  let _ ← IO.asTask (prio := .dedicated) (listen input queue)
  repeat
    let some (line, cancel) ← queue.recv | break
    try
      let request := { body := ← IO.ofExcept (Json.parse line), cancel, emit := send "item" : Request }
      send "done" (← answer (← request.get String "op") request)
    catch error =>
      send "failed" (toString error)
  return 0

end Bestfirst

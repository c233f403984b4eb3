import Bestfirst.Core.Part

/-!
The part that saves an imported environment, and maps it again in place of importing.

Importing builds the table of constants and each extension's state, which takes seconds for a large library. A snapshot
holds those, and points into the `.olean` files for the rest. Only the program that wrote it can read it.
-/

open Lean

namespace Bestfirst.Snapshots

/-- A compiled file, with its size and the time of its build. -/
abbrev Stamp := String × Nat × String

def stampOf (path : String) : IO Stamp := do
  let found ← System.FilePath.metadata path
  return (path, found.byteSize.toNat, reprStr found.modified)

structure Snapshot where
  env : Environment
  /-- The modules that have initializers. -/
  initializing : Array Nat

private def listOf (file : String) := file ++ ".files"

def save (env : Environment) (file : String) : IO Unit := do
  let snapshot : Snapshot := { env, initializing := getRegularInitAttrModIdxs env }
  unsafe do
    Runtime.forget (← CompactedRegion.save file (.mkSimple file) snapshot env.header.regions none (allowClosures := true))
    let stamps ← env.header.regions.mapM (stampOf ·.filePath.toString)
    discard <| CompactedRegion.save (listOf file) (.mkSimple (listOf file)) stamps #[] none

/-- A module's later files point into its earlier ones: `.olean.private` into `.olean`, and `.ir` into `.ir.sig`. -/
private def chainOf (path : String) : String :=
  [".server", ".private", ".sig"].foldl (fun path suffix => (path.dropSuffix suffix).copy) path

def load (file : String) (options : Options) : IO Environment := unsafe do
  let (stamps, _) ← CompactedRegion.read (α := Array Stamp) (listOf file) #[]
  let mut regions := #[]
  let mut chains : Std.HashMap String (Array CompactedRegion) := {}
  for stamp in stamps do
    unless (← stampOf stamp.1) == stamp do throw <| .userError s!"{stamp.1} has changed"
    let earlier := chains.getD (chainOf stamp.1) #[]
    let (_, region) ← CompactedRegion.read (α := ModuleData) stamp.1 earlier
    chains := chains.insert (chainOf stamp.1) (earlier.push region)
    regions := regions.push region
  let (snapshot, _) ← CompactedRegion.read (α := Snapshot) file regions
  enableInitializersExecution
  withImporting (runInitAttrsForModules snapshot.env snapshot.initializing options)
  return snapshot.env

def part : IO Part := return {
  restore? := some load
  requests := [("snapshot", fun request imports => do save imports (← request.get String "path"); return .null)] }

end Bestfirst.Snapshots

import Lean

/-!
Writes the modules `Large.GroupK.MN`, and `Large`, which imports them all.

Each is a template of `Hierarchy.lean` under new names. The kernel checks it, and a fifth of its theorems
go to `simp`. Compiling as much source text would take hours.
-/

open Lean Meta

def write (env : Environment) (module : Name) (imports : Array Name) : IO Unit := do
  let file := modToFilePath ".lake/build/lib/lean" module "olean"
  file.parent.forM IO.FS.createDirAll
  saveModuleData file module { ← mkModuleData env with imports := imports.map ({ module := · }) }

def copy (template : Array ConstantInfo) (old new : Name) : MetaM Unit := do
  let rename (e : Expr) := e.replace fun part => part.constName?.map fun name => .const (name.replacePrefix old new) part.constLevels!
  for info in template, index in [:template.size] do
    let name := info.name.replacePrefix old new
    match info with
    | .defnInfo info => addDecl (.defnDecl { info with name, all := [name], type := rename info.type, value := rename info.value })
                        setIrreducibleAttribute name
    | .thmInfo info => addDecl (.thmDecl { info with name, all := [name], type := rename info.type, value := rename info.value })
                       if index % 5 == 0 && !name.isInternalDetail then
                         withDeclNameForAuxNaming name <| addSimpTheorem simpExtension name true false .global 1000
    | _ => pure ()

def main (arguments : List String) : IO Unit := do
  initSearchPath (← findSysroot)
  unsafe enableInitializersExecution
  let base ← importModules #[{ module := `Hierarchy }] {} (loadExts := true)
  let own := (base.header.moduleData.back?.map (·.constants)).getD #[]
  let rank (info : ConstantInfo) := if info.isDefinition then 0 else if info.name.getString!.startsWith "law" then 2 else 1
  let mut modules := #[]
  for number in [1:arguments.head!.toNat! + 1] do
    let old := Name.mkSimple s!"Template{(number - 1) % 12 + 1}"
    let template := (own.filter (·.name.getPrefix == old)).insertionSort (rank · < rank ·)
    let module := Name.mkStr3 "Large" s!"Group{number / 30}" s!"M{number}"
    let context : Core.Context := { fileName := "", fileMap := default, maxHeartbeats := 0 }
    let (_, state) ← (copy template old (.mkStr2 "Large" s!"M{number}")).run'.toIO context { env := base.setMainModule module }
    write state.env module (#[`Hierarchy] ++ modules.back?.toArray)
    modules := modules.push module
  write (base.setMainModule `Large) `Large modules

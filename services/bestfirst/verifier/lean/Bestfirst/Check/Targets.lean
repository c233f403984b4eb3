import Bestfirst.File.Document
import Bestfirst.Check.Export

/-! Chooses what the checker is sent of a compiled file. -/

open Lean

namespace Bestfirst

/-- The binders that filling a command's holes may add to its declarations. -/
private def allowedBindersOf (group : Group) : List (Name × Export.AllowedBinders) :=
  group.declared.toList.filterMap fun declared =>
    match group.bodies.find? (·.names.contains declared.name) with
    | some body => if body.telescope.hasExprMVar || body.telescope.hasFVar then none else some (declared.name, .section body.telescope)
    | none => if group.bodies.any (·.names.any (·.isPrefixOf declared.name)) then some (declared.name, .helper) else none

/-- One export for the named declarations of the chosen commands, and one for each `example`. With
no choice, all commands are exported. -/
def exportCommands (document : Document) (chosen : Option (Array Nat)) : IO Json := do
  let indices := chosen.getD (Array.range document.commands.size)
  let parts := indices.flatMap fun index =>
    (document.commands[index]?.map fun command => command.groups.map (index, command, ·)).getD #[]
  let describe : Nat × Elaborated × Group → Export.Command := fun (index, command, group) =>
    { index, written := (group.declared.map (·.name)).toList
      constants := ((group.constants command.before).map (·.name)).toList }
  let (examples, named) := parts.partition (·.2.2.isExample)
  let allowedBinders := if chosen.isNone then [] else named.toList.flatMap (allowedBindersOf ·.2.2)
  let axioms := document.commands.toList.flatMap fun command =>
    (command.declared.map (·.name)).toList.filter fun name => (document.env.toKernelEnv.find? name).any (·.isAxiom)
  let main ← Export.write document.env.toKernelEnv (named.map describe) allowedBinders axioms
  let others ← examples.mapM fun part =>
    let group := part.2.2
    Export.write group.env.toKernelEnv #[describe part] (allowedBindersOf group ++ allowedBinders) axioms
  return .arr (#[main] ++ others)

end Bestfirst

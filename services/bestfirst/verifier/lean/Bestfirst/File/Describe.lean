import Bestfirst.File.Document
import Bestfirst.Core.Libraries

/-! An elaborated file as JSON. `verifier/document.py` mirrors it. -/

open Lean

namespace Bestfirst

/-- Whether the statement of `name` rests on a declaration that Lean rejected. -/
private partial def restsOnError (env : Environment) (broken : NameSet) (name : Name) : StateM NameSet Bool := do
  if (← get).contains name || !isOwn env name then return false
  modify (·.insert name)
  let some info := env.find? name | return false
  let used := (info.type :: info.value?.toList).flatMap (·.getUsedConstants.toList)
  return broken.contains name || (← used.anyM (restsOnError env broken))

private def describeHole (command : Elaborated) (hole : Hole) : Json :=
  json% { name: $(displayName hole.name), line: $(hole.start.line), column: $(hole.start.column),
          end_line: $(hole.stop.line), end_column: $(hole.stop.column), slot: $(hole.slot), role: $(hole.role),
          anchor: $(hole.anchor), goals: $(hole.goals.map (·.text)), keys: $(hole.goals.map (toString ·.key)),
          is_tactic: $(hole.isTactic), in_proof: $(hole.inProof),
          mentions: $(command.holes.zipIdx.filterMap fun (other, index) =>
            if other.inProof && hole.goals.any (·.sorries.contains other.start) then some index else none),
          is_proof: $(hole.isProof), kept: $(command.failed || command.sorries.any (·.1 == hole.start)),
          owner: { name: $((privateToUserName hole.owner.name).toString), section_size: $(hole.owner.sectionSize),
                   self_contained: $(hole.owner.selfContained), unstated: $(hole.owner.unstated.map toString),
                   restatement: $(hole.owner.restatement) } }

/-- The binders of each declaration that is neither an example nor a helper. -/
private def signaturesOf (command : Elaborated) : Json :=
  Json.mkObj <| (command.groups.filter (!·.isExample)).toList.flatMap fun group =>
    (group.bodies.flatMap (·.names)).toList.filterMap fun name => (group.env.findConstVal? name).map fun info =>
      (displayName name, toJson (info.type.getForallBinderNames.map (·.eraseMacroScopes.toString)))

def describe (document : Document) : Json :=
  let broken := NameSet.ofArray <| (document.commands.filter (·.failed)).flatMap (·.declared.map (·.name))
  let commands := document.commands.map fun command =>
    let rests := !broken.isEmpty && !command.holes.isEmpty && command.declared.any fun declared =>
      (restsOnError declared.env (broken.erase declared.name) declared.name).run' {}
    let concealed := command.sorries.filter fun (place, _) => !command.failed && !command.holes.any (·.start == place)
    json% { key: $(toString command.key), skipped: $(command.skipped),
            proof: $(command.proof), broken: $(command.broken), syntax_errors: $(command.syntaxErrors),
            first_line: $(command.firstLine), last_line: $(command.stop.line), last_column: $(command.stop.column),
            holes: $(command.holes.map (describeHole command)),
            names: $(command.declared.map (privateToUserName ·.name |>.toString)),
            signatures: $(signaturesOf command), diagnostics: $(command.diagnostics), auto_bound: $(command.autoBound.map toString),
            rests_on_error: $rests, warns_of_sorry: $(command.warnsOfSorry), waits_for_holes: $(command.waitsForHoles),
            concealed: $(concealed.toList.eraseDups.map fun (place, text) => json% { line: $(place.line), column: $(place.column), text: $text }) }
  json% { commands: $commands, completion: $(document.completion) }

end Bestfirst

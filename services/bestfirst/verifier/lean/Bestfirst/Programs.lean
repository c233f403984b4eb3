import Bestfirst.Core.Part
import Bestfirst.Programs.Contracts
import Bestfirst.Programs.Instances
import Bestfirst.Programs.Invariants

/-! The part that finds the loops under a goal, and lemmas about them. -/

open Lean Meta

namespace Bestfirst

/-- Equations from a deprecated definition to its successor, which has the library's lemmas. -/
private def successors (names : Array Name) : MetaM (Array String) := do
  let env ← getEnv
  names.filterMapM fun name => do
    let some new := (Linter.getDeprecatedNewName env name).filter env.contains | return none
    let same ← withoutModifyingState do isDefEq (← mkConstWithFreshMVarLevels name) (← mkConstWithFreshMVarLevels new)
    return if same then some s!"show @{name} = @{new} from rfl" else none

/-- What the goal has of a program. Of the `wanted` lemmas, it lists those that this Lean has. -/
private def program (goal : MVarId) (wanted : Array String) : MetaM Json := do
  let env ← getEnv
  let statements ← Programs.statementsOf goal
  let own ← (← definitionsIn statements).filterM fun name => pure (inProject env name) <&&> not <$> isIrreducible name
    <||> pure (inProject env name && (recursiveBody? env name).isSome)
  let (recursive, plain) := own.partition fun name => (recursiveBody? env name).isSome
  let bodies ← own.filterMapM fun name => return recursiveBody? env name <|> (← getConstInfo name).value?
  let used := ((statements ++ bodies).flatMap (·.getUsedConstants)).toList.eraseDups.toArray
  let inLoops ← definitionsIn (recursive.filterMap (recursiveBody? env))
  let calls ← (← Programs.callsIn statements).mapM fun call => do
    let name := call.getAppFn.constName!
    return json% { text: $(← print call), name: $(← printName name), is_own: $(inProject env name),
                   on_variables: $(← pure (inProject env name) <&&> (·.all (·.isFVar)) <$> Programs.varyingArguments call) }
  return json% {
    plain: $(← plain.mapM printName), recursive: $(← recursive.mapM printName), calls: $calls,
    successors: $(← successors (used.filter (Linter.isDeprecated env))), reducible: $(← (← own.filterM (isReducible ·)).mapM printName), helpers: $(← (plain.filter inLoops.contains).mapM printName),
    lemmas: $(wanted.filter fun name => env.contains name.toName && !Linter.isDeprecated env name.toName) }

def Programs.part : IO Part :=
  return { questions := [
    ("program", fun asked => do program asked.goal (← asked.get _ "lemmas")),
    ("invariants", fun asked => do toJson <$> Programs.invariants asked.goal (← asked.get _ "call") (← asked.get _ "seconds")),
    ("contracts", fun asked => do toJson <$> Programs.contracts asked.goal (← asked.get _ "seconds")),
    ("instances", fun asked => toJson <$> Programs.instances asked.goal),
    ("generalized", fun asked => toJson <$> Programs.generalized asked.goal)] }

end Bestfirst

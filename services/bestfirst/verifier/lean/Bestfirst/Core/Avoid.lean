import Bestfirst.Core.Declared

/-! The names by which a user knows constants, and the theorems that a request says to avoid. -/

open Lean

namespace Bestfirst

/-- The declaration that a generated constant belongs to. A user's own `eq_1` or `_aux` belongs to none. -/
private def writtenName (env : Environment) : Name → Name
  | name@(.str parent last) =>
    let isDeclaration (name : Name) := (env.toKernelEnv.find? name).any (!·.isInductive)
    let isGenerated := last.startsWith "_proof_" || ((Name.mkSimple last).isInternalDetail && !isExample name &&
      (isDeclaration parent || isDeclaration (privateToUserName parent)))
    let outer := writtenName env parent
    if outer != parent then outer else if isGenerated && !parent.isAnonymous then parent else name
  | name => name

/-- `foo._proof_1` is `foo` to a user. A hole in that declaration has the same name. -/
def userName (env : Environment) (name : Name) : String :=
  if name.components.any isExample then "example" else displayName (writtenName env name)

/-- One of the theorems to `avoid` that this constant is, or rests on. The state has the constants that are clear. -/
partial def avoidedUnder? (env : Environment) (avoid : Array String) (name : Name) : StateM NameSet (Option String) := do
  if avoid.isEmpty || (← get).contains name then return none
  modify (·.insert name)
  if avoid.contains (userName env name) then return userName env name
  if (env.getModuleIdxFor? name).isSome && !(axiomsOf env name).contains ``sorryAx then return none
  let some info := env.toKernelEnv.find? name | return none
  info.getUsedConstantsAsSet.toList.findSomeM? (avoidedUnder? env avoid)

end Bestfirst

import Bestfirst.Core.Compat

/-! Sorts axioms by where they were declared. A name alone proves nothing: a file can declare its own `propext`. -/

open Lean

namespace Bestfirst

inductive AxiomKind where
  /-- `propext`, `Classical.choice` or `Quot.sound`, from Lean's own library. -/
  | standard
  /-- States what compiled code computed, for `native_decide` or `bv_decide`. -/
  | native
  | other
  deriving BEq, ToJson

def axiomKind (env : Environment) (name : Name) : AxiomKind :=
  let fromLean := ((env.getModuleIdxFor? name).bind (env.header.modules[·.toNat]?)).any (·.module.getRoot == `Init)
  let statesResult := (env.toKernelEnv.find? name).any fun info => info.type.eq?.any (·.2.2.isConstOf ``true)
  if fromLean && [``propext, ``Classical.choice, ``Quot.sound].contains name then .standard
  else if fromLean && [`Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.trustCompiler].contains name then .native
  else if name.eraseMacroScopes.components.contains `_native && statesResult then .native
  else .other

/-- `allowed` holds further axioms by name, and `native` for all of that kind. -/
def permitsAxiom (allowed : Array String) (env : Environment) (name : Name) : Bool :=
  let kind := axiomKind env name
  kind == .standard || (kind == .native && allowed.contains "native") ||
    allowed.contains (privateToUserName name).toString

end Bestfirst

import Lean

/-! Where a constant was declared: in the file, in its project, or in a library that is too large to read through. -/

open Lean

namespace Bestfirst

private initialize libraryRoots : EnvExtension (Array Name) ← registerEnvExtension (pure #[]) (asyncMode := .local)

/-- A package of which more constants are imported counts as a library. -/
private def largestProject := 40000

/-- Note which of the imported packages are libraries. -/
def markLibraries (env : Environment) : Environment :=
  let sizes : Std.HashMap Name Nat := (env.header.modules.zip env.header.moduleData).foldl (init := {}) fun sizes (imported, data) =>
    sizes.alter imported.module.getRoot fun size => some (size.getD 0 + data.constNames.size)
  libraryRoots.setState env (#[`Init, `Std, `Lean, `Lake, `Mathlib] ++ (sizes.filter fun _ size => size > largestProject).keysArray)

def isOwn (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).isNone

/-- Whether it is declared in the file or its project, and not in a library. -/
def inProject (env : Environment) (name : Name) : Bool :=
  (env.getModuleIdxFor? name).all fun index =>
    !(libraryRoots.getState env).contains env.header.modules[index.toNat]!.module.getRoot

end Bestfirst

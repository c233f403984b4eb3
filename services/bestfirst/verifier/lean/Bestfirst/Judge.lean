import Bestfirst.Export

/-! The verdict on a finished declaration: the kernel accepts it, it states what was submitted,
and these are the axioms it rests on. -/

open Lean Meta

namespace Bestfirst

structure Replayed where
  env : Environment
  targets : List Name
  rejected : NameMap String := {}

def replay (imported : Environment) (exported : Json) : IO Replayed := do
  let (declarations, targets) ← IO.ofExcept (Export.read exported)
  let mut result : Replayed := { env := imported, targets }
  for (name, declaration) in declarations do
    -- Lean derives some lemmas on demand, so a module can repeat one that its imports hide from it.
    if declaration matches .thmDecl _ && (imported.toKernelEnv.find? name).any (·.isTheorem) then
      continue
    try
      result := { result with env := ← kernelAdd result.env declaration }
    catch error =>
      result := { result with rejected := result.rejected.insert name (toString error) }
  return result

/-- Proofs are irrelevant to a statement's meaning, and they are the one thing that holes change.
A `sorry` for data is labelled with its position, which a filled hole above it shifts. -/
private def eraseProofs (env : Environment) (e : Expr) : IO Expr := do
  let erase : MetaM Expr := transform e fun e => do
    if ← (isProof e <|> pure false) then return .done (mkConst ``lcProof)
    if e.isAppOf ``sorryAx then return .done (mkConst ``sorryAx)
    return .continue
  let context := { fileName := "<check>", fileMap := default, maxHeartbeats := 0, maxRecDepth := 100000 }
  return (← erase.run'.toIO context { env }).1

/-- Equal, once the instance binders that only `after` has, and does not use, are taken out. -/
private partial def equalUpToInstances (before after : Expr) : Bool :=
  before == after || match after with
    | .forallE _ type body info | .lam _ type body info =>
      (before.isBinding && before.bindingDomain! == type && equalUpToInstances before.bindingBody! body)
        || (info.isInstImplicit && !body.hasLooseBVar 0 &&
            equalUpToInstances before (body.lowerLooseBVars 1 1))
    | _ => false

/-- The terms that fix what a constant means. -/
private def meaning (env : Environment) (info : ConstantInfo) : IO (List Expr) := do
  let constants (names : List Name) := names.map (mkConst ·)
  let rest ← match info with
    | .defnInfo { value, .. } | .opaqueInfo { value, .. } => pure [← eraseProofs env value]
    | .inductInfo v => pure (mkRawNatLit v.numParams :: constants (v.all ++ v.ctors))
    | .ctorInfo v => pure (constants [v.induct])
    | .recInfo v => pure (constants v.all)
    | _ => pure []
  return (← eraseProofs env info.type) :: rest

def isLocal (env : Environment) (name : Name) : Bool :=
  env.toKernelEnv.constants.map₂.contains name

def isExample (name : Name) : Bool :=
  name matches .str _ "_example"

/-- Throws if the target, or anything its statement mentions, is not as submitted. The result says
whether a definition gained an instance binder. -/
def compare (submitted finished : Environment) (target : Name) : IO Bool := do
  let mut gained := false
  let mut pending := [target]
  let mut seen : NameSet := {}
  while true do
    let name :: rest := pending | break
    pending := rest
    if seen.contains name then continue
    seen := seen.insert name
    let changed := IO.userError s!"`{privateToUserName name}` is no longer what was submitted"
    let (some before, some after) := (submitted.toKernelEnv.find? name, finished.toKernelEnv.find? name) | throw changed
    unless isLocal submitted name && ConstantKind.ofConstantInfo before == .ofConstantInfo after &&
        before.levelParams == after.levelParams do
      throw changed
    let (old, new) := (← meaning submitted before, ← meaning finished after)
    if old != new then
      let mayGain := name == target && !isExample name && before matches .defnInfo _
      unless mayGain && old.isEqv new equalUpToInstances do throw changed
      gained := true
    pending := (old.flatMap (·.getUsedConstants.toList)).filter (isLocal submitted) ++ pending
  return gained

/-- The axioms under a constant, and the declarations under it that contain a `sorry`. -/
structure Grounds where
  axioms : NameSet := {}
  sorries : NameSet := {}
  deriving Inhabited

/-- An inductive block counts as one node, which leaves the graph without cycles. -/
private def dependencies (env : Environment) (info : ConstantInfo) : List Name :=
  match info with
  | .ctorInfo v => [v.induct]
  | .recInfo v => v.all
  | .inductInfo v =>
    let block := v.all ++ (v.all.filterMap env.toKernelEnv.find?).flatMap (·.inductiveVal!.ctors)
    ((block.filterMap env.toKernelEnv.find?).flatMap (·.type.getUsedConstants.toList)).removeAll block
  | _ => (info.type :: (info.value? (allowOpaque := true)).toList).flatMap (·.getUsedConstants.toList)

abbrev Memo := IO.Ref (Std.HashMap Name Grounds)

/-- `imported` outlives the request; `own` belongs to this environment. -/
partial def grounds (env : Environment) (imported own : Memo) (name : Name) : IO Grounds := do
  let memo := if isLocal env name then own else imported
  if let some known := (← memo.get)[name]? then
    return known
  let some info := env.toKernelEnv.find? name | throw <| .userError s!"unknown constant `{name}`"
  let mut found : Grounds := if info.isAxiom then { axioms := NameSet.empty.insert name } else {}
  for used in dependencies env info do
    let below ← grounds env imported own used
    found := { axioms := found.axioms.insertMany below.axioms
               sorries := found.sorries.insertMany below.sorries }
    if used == ``sorryAx then
      found := { found with sorries := found.sorries.insert name }
  memo.modify (·.insert name found)
  return found

end Bestfirst

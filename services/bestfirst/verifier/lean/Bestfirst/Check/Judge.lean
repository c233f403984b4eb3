import Bestfirst.Core.Axioms
import Bestfirst.Check.Compare

/-! The verdict on a finished command: the kernel accepts all that it declares, it states what was
submitted, and these are the axioms that it rests on. -/

open Lean Meta

namespace Bestfirst

structure Replayed where
  env : Environment
  exported : Export.Group
  rejected : NameMap String := {}
  /-- The theorems that were added under another name. -/
  renamed : NameMap Name := {}

/-- Adds each declaration that the kernel accepts. With `later`, theorems are added at once and checked
on other threads, and the result counts only if every task gives `true`. -/
private def addAll (imported : Environment) (exported : Export.Group) (check later : Bool) :
    IO (Replayed × Array (Task Bool)) := do
  let mut result : Replayed := { env := imported, exported }
  let mut tasks := #[]
  for (name, declaration) in exported.declarations do
    let mut declaration := declaration
    -- Lean derives some lemmas on demand, so a module can repeat one that its imports hide from it.
    if let .thmDecl info := declaration then
      if (imported.toKernelEnv.find? name).any (·.isTheorem) then
        declaration := .thmDecl { info with name := name.str "_again" }
        result := { result with renamed := result.renamed.insert name (name.str "_again") }
    let (before, added, deferred) := (result.env, declaration, check && later && declaration matches .thmDecl _)
    if deferred then
      tasks := tasks.push (← BaseIO.asTask (Except.isOk <$> (kernelAdd before added).toBaseIO))
    try
      result := { result with env := ← kernelAdd before added (check && !deferred) }
    catch error =>
      result := { result with rejected := result.rejected.insert name (toString error) }
  return (result, tasks)

/-- The submitted text gives only statements to compare with, so its proofs need no `check`. -/
def replay (imported : Environment) (json : Json) (check : Bool) : IO Replayed := do
  let exported ← IO.ofExcept (Export.read json)
  let (result, tasks) ← addAll imported exported check (later := true)
  if tasks.all (·.get) then return result
  Prod.fst <$> addAll imported exported check (later := false)

/-- The axioms under a constant, and the declarations under it that contain a `sorry`. -/
structure Assumptions where
  /-- With each unsafe proof that refers to itself, which is as good as an axiom. -/
  axioms : NameSet := {}
  sorries : NameSet := {}
  deriving Inhabited

def Assumptions.union (a b : Assumptions) : Assumptions :=
  { axioms := a.axioms.insertMany b.axioms, sorries := a.sorries.insertMany b.sorries }

private def mentioned (info : ConstantInfo) : List Name :=
  (info.type :: (info.value? (allowOpaque := true)).toList).flatMap (·.getUsedConstants.toList)

/-- A block of inductive types, or of unsafe definitions, counts as one node. That leaves the graph without cycles. -/
private def dependencies (env : Environment) (info : ConstantInfo) : List Name :=
  let ofBlock (names : List Name) := ((names.filterMap env.toKernelEnv.find?).flatMap mentioned).removeAll names
  match info with
  | .ctorInfo v => [v.induct]
  | .recInfo v => v.all
  | .inductInfo v => ofBlock (v.all ++ (v.all.filterMap env.toKernelEnv.find?).flatMap (·.inductiveVal!.ctors))
  | .defnInfo v => if v.safety == .safe then mentioned info else ofBlock (v.name :: v.all).eraseDups
  | _ => mentioned info

private def isUnsafeProof (env : Environment) (info : ConstantInfo) : IO Bool :=
  pure info.isUnsafe <&&> runMeta env (isProp info.type)

abbrev Memo := IO.Ref (Std.HashMap Name Assumptions)

/-- `imported` outlives the request; `own` belongs to this environment. -/
partial def assumptions (env : Environment) (imported own : Memo) (name : Name) : IO Assumptions := do
  let memo := if isLocal env name then own else imported
  if let some known := (← memo.get)[name]? then
    return known
  let some info := env.toKernelEnv.find? name | throw <| .userError s!"unknown constant `{name}`"
  let circular ← isUnsafeProof env info <&&> pure ((mentioned info).any (name :: info.all).contains)
  let mut found : Assumptions := if info.isAxiom || circular then { axioms := NameSet.empty.insert name } else {}
  for used in dependencies env info do
    found := found.union (← assumptions env imported own used)
    if used == ``sorryAx then
      found := { found with sorries := found.sorries.insert name }
  memo.modify (·.insert name found)
  return found

/-- The assumptions of all that a command declares. An axiom that it only declares does not count. In a
`wholeFile`, unsafe programs may use Lean's unsafe axioms, since they claim nothing. -/
def Replayed.assumptionsOf (replayed : Replayed) (imported own : Memo) (command : Export.Command) (wholeFile : Bool) :
    IO Assumptions :=
  command.constants.foldlM (init := {}) fun all name => do
    let (env, added) := (replayed.env, (replayed.renamed.find? name).getD name)
    let some info := if isLocal env added && !replayed.rejected.contains name then env.toKernelEnv.find? added else none
      | let cause := (replayed.rejected.find? name).getD "it was not declared"
        let first := replayed.rejected.toList.find? fun (_, error) => !error.contains "unknown constant"
        throw <| .userError s!"the kernel rejects `{displayName name}`: {
          if cause.contains "unknown constant" then (first.map (·.2)).getD cause else cause}"
    let found ← assumptions env imported own added
    let program := wholeFile && info.isUnsafe && !(← isUnsafeProof env info)
    let axioms := found.axioms.filter fun used =>
      !(info.isAxiom && used == added) && !(program && (env.toKernelEnv.find? used).any (·.isUnsafe))
    return all.union { found with axioms }

end Bestfirst

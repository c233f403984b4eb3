import Bestfirst.Core.LruCache
import Bestfirst.Shared.Terms

/-!
The project's own theorems about the constants of a goal.

They are few, and authors mean them to be used, so `simp`, `grind` and chaining get them together.
Those of the libraries are many, and go through lemma selection.
-/

open Lean Meta

namespace Bestfirst.Laws

inductive Kind where
  /-- An equation that stands in for a definition which `simp` cannot or should not unfold. -/
  | defining
  /-- An equation that leaves a simpler term. -/
  | simplifying
  | equation
  | other
  deriving BEq, Inhabited, ToJson

structure Law where
  name : Name
  kind : Kind
  /-- The function on the left of an equation. -/
  subject : Name
  grind : Bool
  deriving Inhabited

private structure Entry where
  name : Name
  type : Expr
  symbols : Array Name
  /-- The symbols of its left side or conclusion, and those of its last hypothesis. -/
  triggers : List (Array Name)

structure Cache where
  private imported : IO.Ref (Option (Array Entry))
  private holes : LruCache (Array Entry)
  private classified : LruCache Law
  private selected : LruCache (Array Law)

private builtin_initialize sharedCache : IO.Ref (Option Cache) ← IO.mkRef none

/-- The one that all parts use. -/
def Cache.shared : IO Cache := do
  if let some cache ← sharedCache.get then return cache
  let cache := { imported := ← IO.mkRef none, holes := ← LruCache.new 8, classified := ← LruCache.new 2000, selected := ← LruCache.new 200 }
  sharedCache.set (some cache)
  return cache

def symbols (env : Environment) (e : Expr) : Array Name :=
  e.getUsedConstants.filter (inProject env)

private def lastHypothesis? : Expr → Option Expr
  | .forallE _ type body _ => lastHypothesis? body <|> if body.hasLooseBVar 0 then none else some type
  | _ => none

private def entry? (env : Environment) (info : ConstantVal) : Option Entry := do
  guard (isWrittenTheorem env info.name && !env.isConstructor info.name.getPrefix)
  let conclusion := info.type.getForallBody
  let left := (conclusion.eq?.map (·.2.1) <|> conclusion.iff?.map (·.1)).getD conclusion
  let triggers := ((left :: (lastHypothesis? info.type).toList).map (symbols env)).filter (!·.isEmpty)
  guard !triggers.isEmpty
  return { info with symbols := symbols env info.type, triggers }

/-- The nearest to the hole first. -/
private def Cache.entries (cache : Cache) (scope : Scope) : IO (Array Entry) := do
  if let some known ← cache.holes.find? scope.root then return known
  let env := scope.env
  let imported ← (← cache.imported.get).getDM <| pure <| env.header.moduleData.flatMap fun data =>
    if data.constNames[0]?.any (inProject env) then data.constants.filterMap (entry? env ·.toConstantVal) else #[]
  cache.imported.set imported
  let found := (imported ++ (← ownConstants env).filterMap (entry? env ·.toConstantVal)).reverse
  cache.holes.insert scope.root found
  return found

def isPredicate (info : InductiveVal) : Bool :=
  info.type.getForallBody.isProp

/-- These constants of the project, and those that their definitions and constructors mention. -/
def closure (env : Environment) (start : Array Name) : Array Name := Id.run do
  let mut found := start
  let mut index := 0
  while index < found.size && found.size < 100 do
    let name := found[index]!
    index := index + 1
    let more := match env.find? name with
      | some (.defnInfo info) => if isMatcherCore env name then #[] else symbols env ((recursiveBody? env name).getD info.value)
      | some (.inductInfo info) => info.ctors.toArray
      | some (.ctorInfo info) => symbols env info.type
      | _ => #[]
    found := found ++ more.filter (!found.contains ·)
  return found

/-- Whether `grind` finds a pattern in a theorem or constructor. It fails on an argument that has none. -/
def hasGrindPattern (name : Name) : MetaM Bool := do
  let priorities ← Meta.Grind.getGlobalSymbolPriorities
  return (← withoutModifyingState (observing? (Meta.Grind.mkEMatchTheoremForDecl name (.default false) priorities))).isSome

private def explicitArguments (e : Expr) : MetaM (Array Expr) := do
  let params := (← getFunInfoNArgs e.getAppFn e.getAppNumArgs).paramInfo
  return (params.zip e.getAppArgs).filterMap fun (param, arg) => if param.isExplicit then some arg else none

private partial def isPattern (e : Expr) : MetaM Bool := do
  if e.eta.isFVar || !e.hasFVar then return true
  let some (info, args) ← constructorApp'? e | return false
  (args.extract info.numParams).allM isPattern

/-- The number of its explicit symbols and variables. -/
partial def size (e : Expr) : MetaM Nat := do
  if e.int?.isSome then return 1
  if e.isArrow then return (← size e.bindingDomain!) + (← size e.bindingBody!)
  if e.isBinding then return 1 + e.bindingBody!.approxDepth.toNat
  if e.hasLooseBVars || !e.isApp then return 1
  (← explicitArguments e).foldlM (init := 1) fun total arg => (total + ·) <$> size arg

private def classify (entry : Entry) : MetaM Law := withLCtx {} #[] <| forallTelescope entry.type fun _ conclusion => do
  let law : Law := { name := entry.name, kind := .other, subject := .anonymous, grind := ← hasGrindPattern entry.name }
  let some (left, right) := conclusion.eq?.map (·.2) <|> conclusion.iff? | return law
  let hidden ← behindNotation? left
  let some subject := ((hidden.map (·.1)).getD left).getAppFn.constName? | return { law with kind := .equation }
  let known := (collectFVars {} left).fvarSet
  if (← isConstructorApp left) || right.hasAnyFVar (!known.contains ·) then return { law with kind := .equation, subject }
  let args ← explicitArguments left
  let recurs := ((← withoutNotation right).find? (·.isConstOf subject)).isSome
  let byCases := (← args.allM isPattern) && !(recurs && args.all (·.eta.isFVar))
  let isSealed := hidden.isSome || (← isIrreducible subject) || !(← getConstInfo subject).hasValue
  let shrinks := (← size right) < (← size left)
  let kind := if byCases && isSealed && inProject (← getEnv) subject then .defining
    else if (byCases && !args.all (·.eta.isFVar)) || shrinks then .simplifying else .equation
  return { law with kind, subject }

private def mostLaws := 48

/-- The defining equations, then the others by how near their functions are to the terms. Of two alike, the later. -/
def select (cache : Cache) (scope : Scope) (terms : Array Expr) : MetaM (Array Law) := do
  let env ← getEnv
  let start := (terms.flatMap (symbols env)).toList.eraseDups.toArray
  if start.isEmpty then return #[]
  let key := mixHash scope.root (hash (start.qsort Name.quickLt))
  if let some known ← cache.selected.find? key then return known
  let entries ← cache.entries scope
  let isFunction (name : Name) := !env.isConstructor name && !(env.find? name matches some (.inductInfo { type := .sort _, .. }))
  let triggered (known : NameSet) := entries.filter (·.triggers.any (·.all known.contains))
  let (direct, called) := (NameSet.ofArray start, NameSet.ofArray (closure env start))
  -- A lemma's hypotheses bring in more, such as an invariant that other lemmas preserve.
  let wider := (triggered called).foldl (init := called) fun known entry =>
    if entry.triggers.head!.any fun name => isFunction name && called.contains name then known.insertMany entry.symbols else known
  let distance (entry : Entry) : Nat :=
    let each := (entry.symbols.filter isFunction).map fun name =>
      if direct.contains name then 0 else if called.contains name then 2 else if wider.contains name then 3 else 6
    (each.toList.min?.getD 4) + (each.toList.max?.getD 4) + (if entry.type.isForall || entry.type.isEq then 0 else 6)
  let ranked := ((triggered wider).toList.map fun entry => (distance entry, entry)).mergeSort (·.1 ≤ ·.1)
  let mut (laws, stated) := ((#[] : Array Law), ({} : Std.HashSet Expr))
  for (_, entry) in ranked.take (3 * mostLaws) do
    if stated.contains entry.type || scope.avoids entry.name then continue
    Core.checkInterrupted
    stated := stated.insert entry.type
    let key := mixHash (hash entry.name) (hash entry.type)
    let law ← (← cache.classified.find? key).getDM (classify entry)
    cache.classified.insert key law
    if law.kind != .defining || entry.triggers.head!.all called.contains then laws := laws.push law
  let (defining, rest) := laws.partition (·.kind == .defining)
  let chosen := (defining ++ rest).take mostLaws
  cache.selected.insert key chosen
  return chosen

/-- The goal's target and hypotheses. -/
def statements (goal : MVarId) : MetaM (Array Expr) := do
  let facts ← (← visibleLocals).filterM (isProp ·.type)
  (#[← goal.getType] ++ facts.map (·.type)).mapM instantiateMVars

/-- The project's inductive predicates under the terms, as arguments of `grind`. -/
def predicates (terms : Array Expr) : MetaM (Array String) := do
  let env ← getEnv
  (closure env (terms.flatMap (symbols env)).toList.eraseDups.toArray).filterMapM fun name => do
    let some (.inductInfo info) := env.find? name | return none
    unless isPredicate info && !isClass env name do return none
    return some ((if ← info.ctors.allM hasGrindPattern then "" else "cases ") ++ (← printName name))

end Bestfirst.Laws

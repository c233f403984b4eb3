import Bestfirst.Premises.PremiseIndex
import Bestfirst.Core.LruCache

/-!
Lemma selection. Discrimination trees find the theorems that match the goal or a part of it, they
are ranked by the rare symbols that they share with it, and the best are tried on it.
-/

open Lean Meta

namespace Bestfirst.Premises

/-- The theorems above a hole. -/
structure FileIndex where
  index : Index
  /-- The latest first. -/
  theorems : Array Theorem

/-- What a worker keeps between requests. -/
structure Cache where
  /-- The indexes of imports, by their files. -/
  mapped : IO.Ref (Std.HashMap String Index)
  /-- The rows of the theorems in users' files, which all the holes below them share. -/
  rows : LruCache Row
  holes : LruCache FileIndex

def Cache.new : IO Cache :=
  return { mapped := ← IO.mkRef {}, rows := ← LruCache.new 10000, holes := ← LruCache.new 8 }

/-- `none` if the file has been replaced by a newer one. -/
private def Cache.imported? (cache : Cache) (file : String) : IO (Option Index) := do
  if let some index := (← cache.mapped.get)[file]? then return index
  let .ok index ← (mapData Index file).toBaseIO | return none
  cache.mapped.modify (·.insert file index)
  return index

private def Cache.file (cache : Cache) (hole : UInt64) : MetaM FileIndex := do
  if let some known ← cache.holes.find? hole then return known
  let env ← getEnv
  let rows ← ((← ownConstants env).filter (isPremise env ·.name)).mapM fun info => do
    Core.checkInterrupted
    let info := info.toConstantVal
    let key := mixHash (hash info.name) (hash info.type)
    let row ← (← cache.rows.find? key).getDM (withLCtx {} #[] (rowOf info))
    cache.rows.insert key row
    return row
  let found := { index := .of rows, theorems := rows.reverse.map (·.1) }
  cache.holes.insert hole found
  return found

/-- Whether the terms speak only of what the file defines. The library has nothing on those. -/
private def selfContained (env : Environment) (terms : Array Expr) : Bool :=
  let logic := [``Eq, ``Ne, ``Iff, ``And, ``Or, ``Not, ``True, ``False, ``Exists, ``ite, ``Bool, ``true, ``false, ``decide]
  let (own, imported) := (terms.flatMap (symbols env)).partition (isOwn env)
  !own.isEmpty && imported.all logic.contains

private def words (name : Name) : List String :=
  match name with
  | .str _ last => last.splitOn "_"
  | _ => []

/-- What a theorem is compared with. -/
private structure Ranking where
  scope : Scope
  imported : Array Index
  inTarget : Array Name
  present : NameSet
  /-- How far above the hole each of the file's theorems stands. -/
  distances : Std.HashMap Name Nat
  /-- Of the name of the theorem that is being proved. -/
  words : List String
  weights : IO.Ref (Std.HashMap Name Float)

private def Ranking.frequency (ranking : Ranking) (symbol : Name) : Nat :=
  (ranking.imported.map (·.frequencies.getD symbol 0)).sum

/-- Rare symbols weigh more. -/
private def Ranking.weight (ranking : Ranking) (symbols : Array Name) : BaseIO Float :=
  symbols.foldlM (init := 1e-6) fun total symbol => do
    if let some known := (← ranking.weights.get)[symbol]? then return total + known
    let weight := 1 / Float.log2 (ranking.frequency symbol + 8).toFloat ^ 2
    ranking.weights.modify (·.insert symbol weight)
    return total + weight

/-- Between 0 and about 1.5. -/
private def Ranking.relevance (ranking : Ranking) (found : Theorem) : BaseIO Float := do
  let precision := (← ranking.weight (found.symbols.filter ranking.present.contains)) / (← ranking.weight found.symbols)
  let coverage := (← ranking.weight (found.symbols.filter ranking.inTarget.contains)) / (← ranking.weight ranking.inTarget)
  -- Authors build on what they have just proved, and name related theorems alike.
  let nearness := (ranking.distances[found.name]?.map fun distance => 0.1 + 0.25 / (1 + distance.toFloat / 4)).getD 0
  let own := Premises.words found.name
  let kinship := (own.filter ranking.words.contains).length.toFloat / (ranking.words.length + own.length + 1).toFloat
  return precision * (0.55 + 0.45 * coverage + nearness) + 0.4 * kinship

/-- An index can list theorems that this file does not import, and those are passed over, as are those to avoid. -/
private def Ranking.best (ranking : Ranking) (found : Array (Theorem × Use)) (count : Nat) : CoreM (Array (Float × Name × Use)) := do
  let env ← getEnv
  let distinct := (found.foldl (fun all (each, use) => all.insert (each.name, use) each) ({} : Std.HashMap _ _)).toArray
  let scored ← (distinct.filter fun ((name, _), _) => env.contains name && !ranking.scope.avoids name).mapM fun (key, each) => return (← ranking.relevance each, key)
  return (scored.qsort fun a b => a.1 > b.1 || (a.1 == b.1 && a.2.1.lt b.2.1)).take count

/-- The theorems that the target's rarest symbols suggest. -/
private def Ranking.triggered (ranking : Ranking) : Array Theorem :=
  (ranking.inTarget.insertionSort (ranking.frequency · < ranking.frequency ·)).foldl (init := #[]) fun found symbol =>
    if found.size > 200 then found else found ++ ranking.imported.flatMap fun index => (index.triggers.getD symbol #[]).take 400

structure Effect where
  /-- Goals that are left besides the rewritten one, and that no hypothesis closes. -/
  goals : Nat := 0
  closes : Bool := false
  /-- The size of what it leaves over that of what it works on. -/
  growth : Float := 1
  /-- Its goals share a metavariable, such as the middle term of a transitive step. -/
  isOpen : Bool := false
  /-- The explicit arguments before the last. -/
  arity : Nat := 0

private def ratio (after before : Expr) : Float :=
  after.sizeWithoutSharing.toFloat / before.sizeWithoutSharing.toFloat

private def unsettled (goals : List MVarId) : MetaM (List MVarId) := do
  let proofs ← goals.filterM fun goal => do isProp (← goal.getType)
  proofs.forM fun goal => do unless ← goal.isAssigned do discard (withReducible goal.assumptionCore)
  goals.filterM (not <$> ·.isAssigned)

/-- Throws if the theorem cannot be used in this way on `subject`: the target, or else `fact`. -/
private def attempt (goal : MVarId) (name : Name) (use : Use) (fact : Option LocalDecl) : MetaM Effect := do
  let subject ← instantiateMVars (← fact.elim goal.getType (pure ·.type))
  let proof ← mkConstWithFreshMVarLevels name
  match use with
  | .rewrite | .backward =>
    let result ← goal.rewrite subject proof (use == .backward)
    let new ← instantiateMVars result.eNew
    let goals ← unsettled result.mvarIds
    guard (new != subject && !(← instantiateMVars new).hasExprMVar)
    let rest := (← mkFreshExprMVar new).mvarId!
    let closes ← pure (fact.isNone && goals.isEmpty) <&&> withReducible
      ((rest.applyRfl *> pure true) <|> rest.assumptionCore)
    return { goals := goals.length, closes, growth := ratio new subject }
  | .forward =>
    let (args, infos, conclusion) ← forallMetaTelescope (← inferType proof)
    guard (← withReducible (isDefEq args.back! (fact.get!.toExpr)))
    synthAppInstances `premises goal args infos false false
    guard (infos.back!.isExplicit && !(← instantiateMVars (mkAppN proof args)).hasExprMVar)
    return { growth := ratio (← instantiateMVars conclusion) subject, arity := infos.countP (·.isExplicit) - 1 }
  | _ =>
    let proof ← if use == .apply then pure proof else
      mapForallTelescope (mkAppM (if use == .mp then ``Iff.mp else ``Iff.mpr) #[·]) proof
    let goals ← unsettled (← goal.apply proof)
    let types ← goals.mapM fun goal => do instantiateMVars (← goal.getType)
    let isOpen := types.any (·.hasExprMVar)
    guard (!types.contains subject && (!isOpen || inProject (← getEnv) name))
    return { isOpen, goals := goals.length, closes := goals.isEmpty, growth := (types.map (ratio · subject)).sum }

/-- Gives up after a few milliseconds. A unification that fails may first unfold all that it can,
and a `String` unfolds down to the encoding of its bytes. -/
private def briefly (action : MetaM α) : MetaM (Option α) :=
  withCurrHeartbeats <| withTheReader Core.Context ({ · with maxHeartbeats := 300000 }) <|
    tryCatchRuntimeEx (observing? action) fun error => if error.isInterrupt then throw error else pure none

/-- `files` hold the indexes of the imports. -/
def select (cache : Cache) (files : Array String) (scope : Scope) (goal : MVarId) : MetaM Json := do
  let env ← getEnv
  let target ← instantiateMVars (← goal.getType)
  let facts ← (← visibleLocals).filterM fun decl => return !decl.userName.hasMacroScopes && (← isProp decl.type)
  let facts ← (facts.reverse.take 4).mapM fun decl => return decl.setType (← instantiateMVars decl.type)
  let own ← withEnv scope.env (cache.file scope.root)
  let alone := selfContained env ((facts.map (·.type)).push target)
  let imported ← files.filterMapM (cache.imported? ·)
  let tries := #[own.index.trie] ++ if alone then #[] else imported.map (·.trie)
  let lookUp (e : Expr) (uses : List Use) : MetaM (Array (Theorem × Use)) := do
    let found : MatchM _ := tries.flatMapM (Trie.matching · [e])
    return (← found.run' {}).filter (uses.contains ·.2)
  let inside (e : Expr) := Rewrites.getSubexpressionMatches (lookUp · [.rewrite, .backward]) e
  let onTarget := (← lookUp target [.apply, .mp, .mpr]) ++ (← inside target)
  let onFacts ← facts.mapM fun fact => do
    return (some fact, (← lookUp fact.type [.forward]) ++ (← if fact.type.isForall then pure #[] else inside fact.type))
  let inTarget := symbols env target
  let ranking : Ranking := {
    scope, imported, inTarget, present := .ofArray (inTarget ++ facts.flatMap (symbols env ·.type)), words := words scope.declName
    distances := .ofList (own.theorems.map (·.name)).toList.zipIdx, weights := ← IO.mkRef {} }
  let simpSet ← getSimpTheorems
  let isSimp (name : Name) := simpSet.isLemma (.decl name)
  let mut steps : Array Json := #[]
  for (fact, found) in #[(none, onTarget)] ++ onFacts do
    for (score, name, use) in ← ranking.best found (if fact.isSome then 12 else 70) do
      Core.checkInterrupted
      let some effect ← withoutModifyingMCtx (briefly (attempt goal name use fact)) | continue
      steps := steps.push <| json% {
        name: $(← printName name), use: $use, fact: $((fact.map LocalDecl.userName).map toString),
        relevance: $score, simp: $(isSimp name), goals: $(effect.goals), closes: $(effect.closes),
        growth: $(effect.growth), arity: $(effect.arity), is_open: $(effect.isOpen) }
  let pool := own.theorems.take 400 ++ (if alone then #[] else ranking.triggered) ++ onTarget.map (·.1)
  let related ← (← ranking.best (pool.map (·, .apply)) 16).mapM fun (score, name, _) => do
    return json% { name: $(← printName name), relevance: $score, simp: $(isSimp name) }
  return json% { steps: $steps, related: $related, needs_library: $(!alone) }

end Bestfirst.Premises

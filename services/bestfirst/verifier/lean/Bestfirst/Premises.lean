import Bestfirst.Outline

/-!
Lemma selection. Discrimination trees find the theorems that match the goal or a part of it, they
are ranked by the rare symbols that they share with it, and the best are tried on it.
-/

open Lean Meta LazyDiscrTree

namespace Bestfirst.Premises

inductive Use where
  | apply | mp | mpr | rewrite | backward
  /-- Its last hypothesis matches a fact. -/
  | forward
  deriving BEq, Hashable, Inhabited, ToJson

abbrev Tree := LazyDiscrTree (Name × Use)

private def isPremise (env : Environment) (name : Name) : Bool :=
  !LibrarySuggestions.isDeniedPremise env name (allowPrivate := isOwn env name) &&
    !(name matches .str _ "injEq" | .str _ "sizeOf_spec" | .str _ "congr_simp" | .str _ "eq_def") &&
    !(name matches .str (.str _ "brecOn") _) && !isMatcherCore env (privateToUserName name).getPrefix

private def entries (name : Name) (info : AsyncConstantInfo) : MetaM (Array (InitEntry (Name × Use))) := do
  unless wasOriginallyTheorem (← getEnv) name && isPremise (← getEnv) name do return #[]
  forallTelescope info.toConstantVal.type fun xs conclusion => do
    let mut keys := #[(conclusion, Use.apply)]
    if let some (left, right) := conclusion.iff? then
      keys := keys ++ #[(right, .mp), (left, .mpr), (left, .rewrite), (right, .backward)]
    else if let some (_, left, right) := conclusion.eq? then
      keys := keys ++ #[(left, .rewrite), (right, .backward)]
    if let some last := xs.back? then
      if ← isProof last then keys := keys.push (← inferType last, .forward)
    keys.mapM fun (key, use) => InitEntry.fromExpr key (name, use)

/-- The trees of one worker. That of the imports is built once, on another thread. -/
structure Index where
  /-- With the time in milliseconds until which it is worth waiting for. -/
  building : IO.Ref (Option (Task (Except Exception Tree) × Nat))
  imported : IO.Ref (Option Tree)
  /-- Of the file, for the hole that was asked about last. -/
  own : IO.Ref (Option (UInt64 × Tree × Array Name))

def Index.new : IO Index :=
  return { building := ← IO.mkRef none, imported := ← IO.mkRef none, own := ← IO.mkRef none }

/-- `none` while it is not ready, which at Mathlib's size is longer than a search should wait. -/
private def Index.library (index : Index) (imports : Environment) : MetaM (Option Tree) := do
  if let some tree ← index.imported.get then return tree
  let (task, deadline) ← (← index.building.get).getDM do
    let context := createTreeCtx (← readThe Core.Context)
    let build : MetaM Tree := do
      dropKeys (← createImportedDiscrTree context {} imports entries 6500) LibrarySearch.droppedKeys
    let task ← (build.run'.run' context { env := imports }).asTask .dedicated
    let started := (task, (← IO.monoMsNow) + 3000)
    index.building.set started
    pure started
  while !(← IO.hasFinished task) do
    if (← IO.monoMsNow) > deadline then return none
    Core.checkInterrupted
    IO.sleep 10
  ofExcept task.get

/-- The file's theorems, the latest first, and their tree. -/
private def Index.file (index : Index) (hole : UInt64) : MetaM (Tree × Array Name) := do
  if let some (key, found) ← index.own.get then
    if key == hole then return found
  let env ← getEnv
  let names := (← env.getLocalConstantInfos).map (·.name) |>.filter fun name =>
    wasOriginallyTheorem env name && isPremise env name
  return (← dropKeys (← createModuleDiscrTree entries) LibrarySearch.droppedKeys, names.reverse)

private def symbols (env : Environment) (e : Expr) : Array Name :=
  e.getUsedConstants.filter (!isInstanceCore env ·)

/-- Whether the terms speak only of what the file defines. The library has nothing on those. -/
private def selfContained (env : Environment) (terms : Array Expr) : Bool :=
  let logic := [``Eq, ``Ne, ``Iff, ``And, ``Or, ``Not, ``True, ``False, ``Exists, ``ite, ``Bool, ``true, ``false, ``decide]
  let (own, imported) := (terms.flatMap (symbols env)).partition (isOwn env)
  !own.isEmpty && imported.all logic.contains

private def words (name : Name) : List String :=
  match name with
  | .str _ last => last.splitOn "_"
  | _ => []

/-- A function from a theorem to its relevance, between 0 and about 1.5. -/
private def ranking (declName : Name) (target : Expr) (facts : Array Expr) (own : Array Name) :
    MetaM (Name → Float) := do
  let env ← getEnv
  let frequencies ← LibrarySuggestions.symbolFrequencyMap
  let weight (name : Name) := 1 / Float.log2 (frequencies.getD name 0 + 8).toFloat ^ 2
  let total (names : Array Name) := names.foldl (· + weight ·) 1e-6
  let inTarget := symbols env target
  let present := NameSet.ofArray (inTarget ++ facts.flatMap (symbols env))
  let places := Std.HashMap.ofList own.toList.zipIdx
  let wanted := words declName
  return fun name =>
    let used := ((env.findConstVal? name).map (symbols env ·.type)).getD #[]
    let precision := total (used.filter present.contains) / total used
    let recall := total (used.filter inTarget.contains) / total inTarget
    -- Authors build on what they have just proved, and name related theorems alike.
    let nearness := (places[name]?.map fun place => 0.1 + 0.25 / (1 + place.toFloat / 4)).getD 0
    let kinship := ((words name).filter wanted.contains).length.toFloat / (wanted.length + (words name).length + 1).toFloat
    precision * (0.55 + 0.45 * recall + nearness) + 0.4 * kinship

structure Effect where
  /-- Goals that are left besides the rewritten one, and that no hypothesis closes. -/
  goals : Nat := 0
  closes : Bool := false
  /-- The size of what it leaves over that of what it works on. -/
  growth : Float := 1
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
    guard (!types.contains subject && !types.any (·.hasExprMVar))
    return { goals := goals.length, closes := goals.isEmpty, growth := (types.map (ratio · subject)).sum }

private def best [BEq α] [Hashable α] (relevance : Name → Float) (found : Array α) (name : α → Name)
    (count : Nat) : Array (Float × α) :=
  let scored := (Std.HashSet.ofArray found).toArray.map fun row => (relevance (name row), row)
  (scored.qsort fun a b => a.1 > b.1 || (a.1 == b.1 && (name a.2).lt (name b.2))).take count

def select (index : Index) (imports : Environment) (scope : Scope) (hole : UInt64) (goal : MVarId) : MetaM Json := do
  let env ← getEnv
  let target ← instantiateMVars (← goal.getType)
  let facts ← (← visibleLocals).filterM fun decl => return !decl.userName.hasMacroScopes && (← isProp decl.type)
  let facts ← (facts.reverse.take 4).mapM fun decl => return decl.setType (← instantiateMVars decl.type)
  let (fileTree, own) ← withEnv scope.env (index.file hole)
  let alone := selfContained env ((facts.map (·.type)).push target)
  let trees ← IO.mkRef (#[fileTree] ++ (← if alone then pure none else index.library imports).toArray)
  let lookUp (e : Expr) (uses : List Use) : MetaM (Array (Name × Use)) := do
    let results ← (← trees.swap #[]).mapM (getMatch · e)
    trees.set (results.map (·.2))
    return (results.flatMap (·.1.appendResults #[])).filter (uses.contains ·.2)
  let inside (e : Expr) := Rewrites.getSubexpressionMatches (lookUp · [.rewrite, .backward]) e
  let onTarget := (← lookUp target [.apply, .mp, .mpr]) ++ (← inside target)
  let onFacts ← facts.mapM fun fact => do
    return (some fact, (← lookUp fact.type [.forward]) ++ (← if fact.type.isForall then pure #[] else inside fact.type))
  index.own.set (hole, (← trees.get)[0]!, own)
  unless alone do index.imported.set (← trees.get)[1]?
  let relevance ← ranking scope.declName target (facts.map (·.type)) own
  let simpSet ← getSimpTheorems
  let isSimp (name : Name) := simpSet.isLemma (.decl name)
  let mut steps : Array Json := #[]
  for (fact, found) in #[(none, onTarget)] ++ onFacts do
    for (score, name, use) in best relevance found Prod.fst (if fact.isSome then 12 else 70) do
      let some effect ← withoutModifyingMCtx (observing? (attempt goal name use fact)) | continue
      steps := steps.push <| json% {
        name: $(← printName name), use: $use, fact: $((fact.map LocalDecl.userName).map toString),
        relevance: $score, simp: $(isSimp name), goals: $(effect.goals), closes: $(effect.closes),
        growth: $(effect.growth), arity: $(effect.arity) }
  let triggered ← if alone then pure #[] else LibrarySuggestions.SineQuaNon.sineQuaNon (NameSet.ofArray (symbols env target)) 24
  let pool := own.take 400 ++ (triggered.map (·.name)).filter (isPremise env) ++ onTarget.map (·.1)
  let related ← (best relevance pool id 16).mapM fun (score, name) => do
    return json% { name: $(← printName name), relevance: $score, simp: $(isSimp name) }
  return json% { steps: $steps, related: $related, complete: $(alone || (← index.imported.get).isSome) }

end Bestfirst.Premises

import Bestfirst.Core.Code
import Bestfirst.Shared.Laws

/-! Looks up declarations: those with a name like an unknown one, and those that a goal depends on. -/

open Lean Meta

namespace Bestfirst.Lookup

def signature (name : Name) : MetaM String := withLCtx {} #[] do
  return (← PrettyPrinter.ppSignature name).fmt.pretty 100

/-- The pairs of neighbouring bytes, which a change in the order of a name's words mostly keeps. -/
private def pairs (word : String) : Array UInt16 :=
  let bytes := s!"_{word}_".toUTF8
  (Array.range (bytes.size - 1)).map fun index => (bytes.get! index).toUInt16 * 256 + (bytes.get! (index + 1)).toUInt16

private def likeness (wanted : Array UInt16) (word : String) : Float :=
  let found := pairs word
  (2 * min (found.countP wanted.contains) (wanted.countP found.contains)).toFloat / (wanted.size + found.size).toFloat

private def mostSimilar := 8

/-- The declarations whose names are nearest to `name`. Those in its namespace, or in one of the goal's, come first. -/
def similarNames (scope : Scope) (goal : MVarId) (name : Name) : MetaM Json := do
  let env ← getEnv
  let .str _ last := name | return .arr #[]
  let wanted := pairs last
  let current ← getCurrNamespace
  let mentioned := (← (← visibleLocals).mapM (instantiateMVars ·.type)).push (← instantiateMVars (← goal.getType)) |>.flatMap (·.getUsedConstants)
  let nearness (space : Name) : Float :=
    if !name.getPrefix.isAnonymous && name.getPrefix.isSuffixOf space then 0.25
    else if space.isPrefixOf current then 0.15 else if mentioned.contains space then 0.1 else 0
  let scored := env.constants.fold (init := #[]) fun found other _ =>
    match privateToUserName other with
    | .str space word => let score := likeness wanted word
                         if score > 0.45 then found.push (score + nearness space, other) else found
    | _ => found
  let mut rows := #[]
  for (_, other) in scored.qsort fun a b => a.1 > b.1 || (a.1 == b.1 && a.2.lt b.2) do
    if rows.size == mostSimilar then break
    if (privateToUserName other).isInternalDetail || Linter.isDeprecated env other || scope.avoids other then continue
    rows := rows.push (json% { name: $(← printName other), statement: $(← signature other) })
  return .arr rows

/-- What Lean can print of a declaration, for when its source is out of reach. -/
private def printed (name : Name) : MetaM String := do
  let more ← match ← getConstInfo name with
    | .inductInfo info => info.ctors.toArray.mapM signature
    | .defnInfo _ => (← equationsOf name).mapM fun equation => do withLCtx {} #[] (print (← getConstInfo equation).type)
    | _ => pure #[]
  return "\n  ".intercalate ((← signature name) :: more.toList)

private def describe (name : Name) : MetaM Json := do
  let env ← getEnv
  let module := (env.getModuleIdxFor? name).map (env.header.modules[·.toNat]!.module.components.map (·.toString (escape := false)))
  let lines ← if inProject env name then findDeclarationRanges? name else pure none
  return json% { name: $((privateToUserName name).toString), text: $(← printed name), module: $module,
                 lines: $(lines.map fun found => #[found.range.pos.line, found.range.endPos.line]) }

/-- A declaration's statement and doc, and the place of its source. -/
def declaration (name : Name) : MetaM Json := do
  let some (found :: _) ← observing? (realizeGlobalConstCore name) | return .null
  let lines := (← findDeclarationRanges? found).map fun place => #[place.range.pos.line, place.range.endPos.line]
  return (← describe found).mergeObj (json% { doc: $(← findDocString? (← getEnv) found), lines: $lines })

/-- The term that a query stands for, with a metavariable for each `_`. -/
private def pattern? (query : String) : MetaM (Option AbstractMVarsResult) := observing? do
  let stx ← parseAll Parser.termParser.fn query
  guard ((generatedCode (← getEnv) query #[] stx).isEmpty)
  withLCtx {} #[] <| Elab.Term.TermElabM.run' <| Elab.Term.withoutErrToSorry do
    let term ← Elab.Term.elabTerm stx none
    Elab.Term.synthesizeSyntheticMVars (postpone := .no) (ignoreStuckTC := true)
    abstractMVars (← instantiateMVars term)

private def hasInstance (pattern : AbstractMVarsResult) (statement : Expr) : MetaM Bool :=
  withNewMCtxDepth <| withReducible <| forallTelescope statement fun variables conclusion => do
    ((← variables.mapM inferType).push conclusion).anyM fun part => do
      return (← kabstract part (← openAbstractMVarsResult pattern).2.2).hasLooseBVars

private def mostMatching := 12

/-- The theorems that have an instance of a pattern, or else all the query's words in their names or statements.
The project's come first, and then the shortest. -/
def matching (scope : Scope) (query : String) : MetaM Json := do
  let env ← getEnv
  let pattern := (← pattern? query).filter (·.expr.getUsedConstants.size > 0)
  let named := (pattern.map (·.expr.getUsedConstants.filter (!isInstanceCore env ·))).getD #[]
  let words := (query.toLower.splitOn " ").filter (!·.isEmpty)
  let found := env.constants.fold (init := #[]) fun found name info =>
    let fits := if pattern.isSome then named.all fun each => (info.type.find? (·.isConstOf each)).isSome
      else let text := name.toString.toLower; words.all (text.contains ·)
    if fits && !(privateToUserName name).isInternalDetail then
      found.push ((if inProject env name then 0 else 1000000) + info.type.sizeWithoutSharing, name, info.type)
    else found
  let mut rows := #[]
  for (_, name, type) in (found.qsort fun a b => a.1 < b.1 || (a.1 == b.1 && a.2.1.lt b.2.1)).take 3000 do
    if rows.size == mostMatching then break
    if Linter.isDeprecated env name || scope.avoids name || (isPrivateName name && !inProject env name) then continue
    if ← pattern.elim (pure true) fun each => isProp type <&&> (hasInstance each type <|> pure false) then
      rows := rows.push (toJson (← signature name))
  return .arr rows

/-- The definitions under a goal, the statements of the project's theorems about them and of the `selected` ones, and the theorems that are most like it. -/
def background (cache : Laws.Cache) (scope : Scope) (goal : MVarId) (selected : Array String) : MetaM Json := do
  let env ← getEnv
  let terms ← (#[← goal.getType] ++ (← visibleLocals).map (·.type)).mapM instantiateMVars
  let used := (terms.flatMap (·.getUsedConstants)).toList.eraseDups.toArray
  let own ← (Laws.closure env (used.filter (inProject env))).filterM fun name =>
    pure (env.find? name matches some (.inductInfo _) || isInstanceCore env name) <||> isUnfoldable name <||>
      pure (env.find? name matches some (.defnInfo { type := .sort _, .. }))
  let library ← (used.filter (!inProject env ·)).filterM fun name =>
    isUnfoldable name <||> (pure (!name.isAtomic) <&&> isInductivePredicate name)
  let laws := (← Laws.select cache scope terms).map (·.name)
  let overlap (name : Name) : Float :=
    let others := ((env.findConstVal? name).map (·.type.getUsedConstants)).getD #[]
    let shared := others.countP used.contains
    shared.toFloat / (others.size + used.size - shared).toFloat
  let named ← selected.filterMapM fun name => observing? (resolveGlobalConstNoOverloadCore name.toName)
  let isAuxiliary (name : Name) := (privateToUserName name).isInternalDetail || isAuxRecursor env name
  let listed := (named ++ laws.take 30).toList.eraseDups.filter (!isAuxiliary ·)
  return json% { definitions: $(← (own.take 24 ++ library.take 6).mapM describe),
                 lemmas: $(← listed.mapM signature),
                 similar: $(← ((laws.toList.mergeSort fun a b => overlap a ≥ overlap b).take 4).mapM describe) }

end Bestfirst.Lookup

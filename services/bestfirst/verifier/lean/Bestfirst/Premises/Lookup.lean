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

/-- The definitions under a goal, the statements of the project's theorems about them and of the `selected` ones, and the theorems that are most like it. -/
def background (cache : Laws.Cache) (scope : Scope) (goal : MVarId) (selected : Array String) : MetaM Json := do
  let env ← getEnv
  let terms ← (#[← goal.getType] ++ (← visibleLocals).map (·.type)).mapM instantiateMVars
  let used := (terms.flatMap (·.getUsedConstants)).toList.eraseDups.toArray
  let own ← (Laws.closure env (used.filter (inProject env))).filterM fun name =>
    pure (env.find? name matches some (.inductInfo _) || isInstanceCore env name) <||> isUnfoldable name <||>
      pure (env.find? name matches some (.defnInfo { type := .sort _, .. }))
  let library ← (used.filter (!inProject env ·)).filterM isUnfoldable
  let laws := (← Laws.select cache scope terms).map (·.name)
  let overlap (name : Name) : Float :=
    let others := ((env.findConstVal? name).map (·.type.getUsedConstants)).getD #[]
    let shared := others.countP used.contains
    shared.toFloat / (others.size + used.size - shared).toFloat
  let named ← selected.filterMapM fun name => observing? (resolveGlobalConstNoOverloadCore name.toName)
  return json% { definitions: $(← (own.take 24 ++ library.take 6).mapM describe),
                 lemmas: $(← (named ++ laws.take 30).toList.eraseDups.mapM signature),
                 similar: $(← ((laws.toList.mergeSort fun a b => overlap a ≥ overlap b).take 4).mapM describe) }

end Bestfirst.Lookup

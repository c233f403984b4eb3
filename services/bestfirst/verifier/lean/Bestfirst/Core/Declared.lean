import Bestfirst.Core.Compat

/-! What one command declares, read from its info trees and from the environments around it. -/

open Lean Elab Meta

namespace Bestfirst

def isExample (name : Name) : Bool :=
  name matches .str _ "_example"

def displayName (name : Name) : String :=
  if name.isAnonymous || isExample name then "example" else (privateToUserName name).eraseMacroScopes.toString

/-- A name that is written in a declaration, with an environment that has it. -/
structure Declared where
  name : Name
  env : Environment

/-- The context in which Lean starts on the body of a declaration. -/
structure Body where
  /-- The declaration, or all those of its `mutual` block. A `where` or `let rec` helper is not among them. -/
  names : Array Name
  /-- The section's variables that the body may use. A theorem has only those of its statement. -/
  variables : Array LocalDecl
  /-- Those variables, as the binders of `∀ …, True`. -/
  telescope : Expr

/-- A part of a command whose declarations share an environment. Lean gives each `example` one of
its own and then discards it, so an example is a group, and the rest of the command is another. -/
structure Group where
  env : Environment
  isExample : Bool
  declared : Array Declared := #[]
  bodies : Array Body := #[]
  /-- The info nodes that the caller asked for, in order. -/
  visits : Array (ContextInfo × Info) := #[]

private def bodyAt (context : ContextInfo) (lctx : LocalContext) : Option Body := do
  let locals := lctx.decls.toArray.filterMap id
  let variables := locals.take (← locals.findIdx? (·.isAuxDecl))
  let variables := variables.map fun decl => decl.setType (instantiateMVarsCore context.mctx decl.type).1
  let telescope := variables.foldr (init := mkConst ``True) fun decl rest =>
    .forallE decl.userName decl.type (rest.abstract #[decl.toExpr]) decl.binderInfo
  return { names := locals.filterMap (lctx.auxDeclToFullName.get? ·.fvarId), variables, telescope }

private def Group.note (group : Group) (wanted : Info → Bool) (context : ContextInfo) (info : Info) : Group := Id.run do
  let mut group := if wanted info then { group with visits := group.visits.push (context, info) } else group
  let .ofTermInfo term := info | group
  if let (true, .const name _) := (term.isBinder, term.expr) then
    unless group.declared.any (·.name == name) do
      group := { group with declared := group.declared.push { name, env := context.env } }
  if let some parent := context.parentDecl? then
    unless group.bodies.any (·.names.any (·.isPrefixOf parent)) do
      group := { group with bodies := group.bodies ++ (bodyAt context term.lctx).toArray }
  return group

private def holdsExample (context : CommandContextInfo) : Bool :=
  let (env, name) := (context.env.setExporting false, context.currNamespace ++ `_example)
  env.containsOnBranch name || env.containsOnBranch (mkPrivateName env name)

private structure Gathered where
  main : Group
  examples : Array Group := #[]
  /-- The example of the command that is being walked. Its trees are siblings. -/
  current : Option Group := none

private partial def gather (wanted : Info → Bool) (context? : Option ContextInfo) (inExample : Bool) :
    InfoTree → StateM Gathered Unit
  | .context part inner => do
    let mut inExample := inExample
    if let .commandCtx command := part then
      if !inExample && holdsExample command then
        inExample := true
        modify fun s => { s with current := s.current <|> some { env := command.env, isExample := true } }
    gather wanted (part.mergeIntoOuter? context?) inExample inner
  | .node info children => do
    if let some context := context? then
      modify fun s => if inExample then { s with current := s.current.map (·.note wanted context info) }
        else { s with main := s.main.note wanted context info }
    children.forM (gather wanted (info.updateContext? context?) inExample)
    if !inExample && info matches .ofCommandInfo _ then
      modify fun s => { s with examples := s.examples ++ s.current.toArray, current := none }
  | .hole _ => pure ()

/-- The group of all that is no example, and then the examples. `after` is the environment after the command. -/
def groupsOf (trees : Array InfoTree) (after : Environment) (wanted : Info → Bool) : Array Group :=
  let (_, found) := (trees.forM (gather wanted none false)).run { main := { env := after, isExample := false } }
  #[found.main] ++ found.examples ++ found.current.toArray

/-- Every constant of the group, generated ones included. `before` is the environment before the command. -/
def Group.constants (group : Group) (before : Environment) : Array ConstantInfo :=
  constantsSince before group.env

private def labelledSorries (term : Expr) : IO (Array (Expr × DeclarationRange)) := do
  let found ← IO.mkRef #[]
  term.forEachWhere (·.isAppOfArity ``sorryAx 3) fun e => do
    if let some place := (isLabeledSorry? e).bind (·.module?) then found.modify (·.push (e, place.range))
  found.get

/-- Each `sorry` in a term, with the place where it was written. -/
def sorriesIn (term : Expr) : IO (Array (Expr × Position)) :=
  return (← labelledSorries term).map fun (e, range) => (e, range.pos)

/-- Those of the constants' types and values that have a `sorry` in them. -/
def termsWithSorry (constants : Array ConstantInfo) : Array Expr :=
  (constants.flatMap fun info => #[info.type] ++ (info.value? (allowOpaque := true)).toArray).filter (·.hasSorry)

/-- Where each `sorry` in these terms was written, if that was in this module. -/
def sorryRanges (module : Name) (terms : Array Expr) : IO (Array DeclarationRange) :=
  terms.flatMapM fun term => return (← labelledSorries term).filterMap fun (e, range) =>
    if ((isLabeledSorry? e).bind (·.module?)).any (·.module == module) then some range else none

/-- As `sorryAx _ false` is. -/
def hasUnlabelledSorry (term : Expr) : Bool :=
  let others := term.replace fun e => if e.isAppOfArity ``sorryAx 3 && (isLabeledSorry? e).isSome then some (.sort 0) else none
  others.hasSorry

/-- The places of the `sorry`s that are outside all proofs: in a statement, or in the data of a definition. -/
def Group.meaningfulSorries (group : Group) (before : Environment) : IO (Array Position) := do
  let outsideProofs (term : Expr) : MetaM Expr := transform term fun part => do
    if !part.hasSorry then return .done part
    return if ← isProof part then .done (.sort 0) else .continue
  let terms := (group.constants before).flatMap fun info =>
    #[info.type] ++ if info matches .thmInfo _ then #[] else (info.value? (allowOpaque := true)).toArray
  let context : Core.Context := { fileName := "<input>", fileMap := default, maxHeartbeats := 0 }
  let (kept, _) ← (terms.mapM fun term => tryCatchRuntimeEx (outsideProofs term) fun _ => pure term).run'.toIO context { env := group.env }
  return (← kept.flatMapM sorriesIn).map (·.2)

/-- The names that `autoImplicit` turned into variables. -/
def autoBoundIn (trees : Array InfoTree) : Array Name :=
  trees.foldl (init := #[]) fun found tree => tree.foldInfo (init := found) fun context info found =>
    Id.run do
      let .ofTermInfo term := info | found
      unless term.expr.isFVar && context.autoImplicits.contains term.expr do return found
      let some decl := term.lctx.findFVar? term.expr | found
      if found.contains decl.userName || decl.userName.hasMacroScopes then found else found.push decl.userName

/-- Whether a constant that the command mentions rests on a `sorry`. -/
def mentionsSorry (trees : Array InfoTree) (env : Environment) : Bool :=
  let mentioned := trees.foldl (init := ({} : NameSet)) fun found tree => tree.foldInfo (init := found) fun _ info found =>
    if let .ofTermInfo term := info then found.insertMany term.expr.getUsedConstants else found
  mentioned.any fun name => name != ``sorryAx && (axiomsOf env name).contains ``sorryAx

end Bestfirst

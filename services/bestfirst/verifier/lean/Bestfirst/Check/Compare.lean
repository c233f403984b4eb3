import Bestfirst.Core.Declared
import Bestfirst.Check.Export

/-!
Confirms that the finished declarations mean what the submitted ones do.

Filling a hole may change proofs and the termination measure. It may also make Lean add binders: a
definition or an example takes the section variables that its proof uses, and a `where` or `let rec`
helper takes the outer variables. Nothing but proofs may use such a binder.
-/

open Lean Meta

namespace Bestfirst

def isLocal (env : Environment) (name : Name) : Bool :=
  env.toKernelEnv.constants.map₂.contains name

def runMeta (env : Environment) (action : MetaM α) : IO α :=
  let context := { fileName := "<check>", fileMap := default, maxHeartbeats := 0, options := maxRecDepth.set {} 100000 : Core.Context }
  return (← action.run'.toIO context { env }).1

/-- Such as `f.match_1` or `f._unary`. A proof can shift their numbers, so they are compared unfolded. -/
private def isAuxiliary (name : Name) : Bool :=
  (privateToUserName name).eraseMacroScopes.isInternalDetail

/-- The term without its proofs, and with the file's auxiliary definitions unfolded. A `sorry` for
data loses its label, which is its position, since a filled hole above it shifts that. If
there are helpers to be `unfolded`, so is every `let`. -/
private def eraseProofs (env : Environment) (unfolded : List Name) (e : Expr) : IO Expr :=
  runMeta env <| transform e (skipConstInApp := true) fun e => do
    if ← (isProof e <|> pure false) then return .done (mkConst ``lcProof)
    if e.isAppOf ``sorryAx then return .done (mkConst ``sorryAx)
    if let .letE _ _ value body _ := e.getAppFn then
      unless unfolded.isEmpty do return .visit ((body.instantiate1 value).beta e.getAppArgs)
    if let .const name levels := e.getAppFn then
      let unfolds := isLocal env name && (isAuxiliary name || unfolded.contains name)
      if let some (.defnInfo info) := if unfolds then env.toKernelEnv.find? name else none then
        if info.safety == .safe then
          return .visit ((info.value.instantiateLevelParams info.levelParams levels).beta e.getAppArgs)
    return .continue

/-- A well-founded recursion without its relation, which has no effect on its value. -/
private def withoutMeasure (e : Expr) : Expr :=
  let isRelation (e : Expr) := e.isAppOf ``InvImage || e.isAppOf ``WellFoundedRelation.rel ||
    e.getAppFn matches .proj ``WellFoundedRelation ..
  let rebuild (stepAt : Nat) :=
    let args := e.getAppArgs
    let step := args[stepAt]!.replace fun part => if isRelation part then mkConst ``True else none
    mkAppN (mkConst ``WellFounded.fix) (args.take 2 ++ #[step] ++ args.extract (stepAt + 1))
  if e.isAppOf ``WellFounded.Nat.fix && e.getAppNumArgs > 3 then rebuild 3
  else if e.isAppOf ``WellFounded.fix && e.getAppNumArgs > 4 then rebuild 4
  else e

/-- Stands for a binder that was taken out. No submitted term has it, so a use of the binder shows as a difference. -/
private def removed : Expr := .fvar ⟨`_removed⟩

/-- The positions of the leading binders that `long` has and `short` lacks, if they differ in nothing else. -/
private partial def extraBinders (short long : Expr) (position := 0) : Option (List Nat) :=
  if short == long then some [] else
    match long with
    | .forallE name type body _ =>
      let same := short.isForall && short.bindingName!.eraseMacroScopes == name.eraseMacroScopes && short.bindingDomain! == type
      (if same then extraBinders short.bindingBody! body (position + 1) else none) <|>
        (extraBinders short (body.instantiate1 removed) (position + 1)).map (position :: ·)
    | _ => none

private partial def removeBinders (positions : List Nat) (e : Expr) (position := 0) : Expr :=
  match e with
  | .lam name type body info =>
    if positions.contains position then removeBinders positions (body.instantiate1 removed) (position + 1)
    else .lam name type (removeBinders positions body (position + 1)) info
  | _ => e

private def firstBinders : Nat → Expr → Expr
  | count + 1, .forallE name type body info => .forallE name type (firstBinders count body) info
  | _, _ => mkConst ``True

/-- What a finished declaration takes, and the submitted one does not. -/
private structure Gain where
  binders : List Nat := []
  levels : List Nat := []

private structure Comparison where
  submitted : Environment
  finished : Environment
  allowedBinders : NameMap Export.AllowedBinders
  /-- From submitted names to finished ones. A name that a macro makes up depends on the command's text. -/
  aliases : List (Name × Name)
  /-- The helpers that are compared where they are used. See `capturesValue`. -/
  unfolded : List Name
  gains : IO.Ref (NameMap Gain)

private def Comparison.constants (c : Comparison) (name : Name) : IO (ConstantInfo × ConstantInfo) := do
  if let (some before, some after) := (c.submitted.toKernelEnv.find? name, c.finished.toKernelEnv.find? ((c.aliases.lookup name).getD name)) then
    if ConstantKind.ofConstantInfo before == .ofConstantInfo after && before.isUnsafe == after.isUnsafe then
      return (before, after)
  throw <| .userError s!"`{displayName name}` is no longer what was submitted"

/-- The last step of the normal form, on both sides. `constant` rewrites an application of one. -/
private def tidy (env : Environment) (e : Expr) (constant : Name → List Level → Array Expr → Expr) : IO Expr :=
  runMeta env <| Core.transform e (post := fun e => return .done <| withoutMeasure <|
    match e, e.getAppFn with
    | .letE _ _ _ body _, _ => if body.hasLooseBVar 0 then e else body.lowerLooseBVars 1 1
    | _, .const name levels => constant name levels e.getAppArgs
    | _, _ => e)

private def Comparison.submittedForm (c : Comparison) (e : Expr) : IO Expr := do
  tidy c.submitted (← eraseProofs c.submitted c.unfolded e) fun name levels args => mkAppN (.const name levels) args

private def without (positions : List Nat) (items : List α) : List α :=
  (items.zipIdx.filter (!positions.contains ·.2)).map (·.1)

mutual

/-- The finished term as it would have been submitted: the gained arguments are taken out. -/
private partial def Comparison.finishedForm (c : Comparison) (e : Expr) : IO Expr := do
  let e := (← eraseProofs c.finished c.unfolded e).replace fun
    | .const name levels => (c.aliases.find? (·.2 == name)).map (.const ·.1 levels)
    | _ => none
  let mut gains : NameMap Gain := {}
  for name in e.getUsedConstants do
    gains := gains.insert name (← c.gain name)
  -- The head of an application is visited alone first, and then with its arguments.
  tidy c.finished e fun name levels args =>
    let gain := (gains.find? name).getD {}
    mkAppN (.const name (if args.isEmpty then without gain.levels levels else levels)) (without gain.binders args.toList).toArray

private partial def Comparison.gain (c : Comparison) (name : Name) : IO Gain := do
  let some allowedBinders := c.allowedBinders.find? ((Compiler.isUnsafeRecName? name).getD name) | return {}
  if let some known := (← c.gains.get).find? name then return known
  let (before, after) ← c.constants name
  let binders := (extraBinders (← c.submittedForm before.type) (← c.finishedForm after.type)).getD []
  let allowed := match allowedBinders, binders.getLast? with
    | .section variables, some last => (extraBinders (Export.withoutLevels (firstBinders (last + 1) after.type)) variables).isSome
    | _, _ => true
  let levels := (after.levelParams.zipIdx.filter (!before.levelParams.contains ·.1)).map (·.2)
  let found : Gain := if allowed && !after.isInductive && !binders.isEmpty then { binders, levels } else {}
  c.gains.modify (·.insert name found)
  return found

end

/-- The terms besides its type that fix what a constant means. -/
private def meaning (info : ConstantInfo) (constant : Name → Expr) : List Expr :=
  match info with
  | .defnInfo { value, .. } | .opaqueInfo { value, .. } => [value]
  | .inductInfo v => mkRawNatLit v.numParams :: (v.all ++ v.ctors).map constant
  | .ctorInfo v => [constant v.induct]
  | .recInfo v => v.all.map constant
  | _ => []

/-- Throws if the constant has changed. Returns the file's constants that its meaning rests on. -/
private def Comparison.one (c : Comparison) (name : Name) : IO (List Name) := do
  let (before, after) ← c.constants name
  let gain ← c.gain name
  let terms (env : Environment) (info : ConstantInfo) := meaning info fun name =>
    .const name (((env.toKernelEnv.find? name).map (·.levelParams.map .param)).getD [])
  let old ← (before.type :: terms c.submitted before).mapM c.submittedForm
  let values ← (terms c.finished after).mapM fun value => removeBinders gain.binders <$> c.finishedForm value
  unless extraBinders old.head! (← c.finishedForm after.type) == some gain.binders && old.tail == values &&
      before.levelParams == without gain.levels after.levelParams do
    throw <| .userError s!"`{displayName name}` is no longer what was submitted"
  return (old.flatMap (·.getUsedConstants.toList)).filter (isLocal c.submitted)

/-- Whether a generated constant holds something that the user wrote, or that other code can name. -/
private def statesSomething (env : Environment) (name : Name) : Bool :=
  let kernel := env.toKernelEnv
  let partialBody := ((Compiler.isUnsafeRecName? name).bind kernel.find?).any (· matches .opaqueInfo _)
  (kernel.find? name).any (!·.isTheorem) && (!isAuxiliary name || name matches .str _ "_default" || partialBody)

/-- A helper takes an outer `let` variable as an argument, unless a proof needs its value. Then the
value moves into the helper, whose type loses that binder. -/
private def capturesValue (submitted finished : Environment) (name : Name) : Bool :=
  match submitted.toKernelEnv.find? name, finished.toKernelEnv.find? name with
  | some before, some after =>
    let binders (info : ConstantInfo) := info.type.getForallBinderNames.map (·.eraseMacroScopes)
    !after.isUnsafe && (after.isTheorem || after.isDefinition) && !(binders before).isSublist (binders after)
  | _, _ => false

private def binderLabels (positions : List Nat) (type : Expr) : List String :=
  positions.map fun position =>
    let binder := type.getForallBodyMaxDepth position
    if binder.bindingName!.hasMacroScopes then s!"[{binder.bindingDomain!.getForallBody.getAppFn.constName} …]"
    else binder.bindingName!.toString

/-- Throws if the command's statements, or anything that they mention, are not as submitted. Returns
what its declarations have taken from their section. `confirmed` spares the work on constants that
an earlier command of these environments has confirmed. -/
def compare (submitted finished : Environment) (allowedBinders : NameMap Export.AllowedBinders) (before after : Export.Command)
    (confirmed : IO.Ref NameSet) : IO (List String) := do
  let aliases := (before.written.zip after.written).filter fun (old, new) =>
    old != new && old.hasMacroScopes && old.eraseMacroScopes == new.eraseMacroScopes
  let unfolded := allowedBinders.keys.filter fun name => allowedBinders.find? name matches some .helper && capturesValue submitted finished name
  let c : Comparison := { submitted, finished, allowedBinders, aliases, unfolded, gains := ← IO.mkRef {} }
  let mut pending := (before.written ++ before.constants.filter (statesSomething submitted)).removeAll unfolded
  let mut seen ← confirmed.get
  repeat
    let name :: rest := pending | break
    pending := rest
    unless seen.contains name do
      seen := seen.insert name
      pending := (← c.one name) ++ pending
  confirmed.set seen
  let outer := before.written.filter (allowedBinders.find? · matches some (.section _))
  return (← outer.flatMapM fun name => return binderLabels (← c.gain name).binders (← c.constants name).2.type).eraseDups

end Bestfirst

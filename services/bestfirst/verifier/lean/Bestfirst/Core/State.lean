import Bestfirst.Core.Avoid

/-! A proof state as an immutable value, and how to run a computation in one. -/

open Lean Elab Meta

namespace Bestfirst

/-- What all the states of one hole share. -/
structure Scope where
  /-- The environment at the hole. Anything newer is an auxiliary declaration of a tactic. -/
  env : Environment
  mctx : MetavarContext
  lctx : LocalContext
  /-- The type of the declaration that holds the hole. -/
  statement : Expr
  options : Options
  currNamespace : Name
  openDecls : List OpenDecl
  declName : Name
  levelNames : List Name
  /-- The worker's key for the hole's goal. -/
  root : UInt64 := 0
  fileName : String := "<input>"
  /-- The theorems that no step may rest on, by their `userName`. -/
  avoid : Array String := #[]

def Scope.avoids (scope : Scope) (name : Name) : Bool :=
  ((avoidedUnder? scope.env scope.avoid name).run' {}).run.isSome

structure ProofState where
  scope : Scope
  core : Core.State
  mctx : MetavarContext
  goals : List MVarId
  /-- Lean does not mark them. One is followed by its id, which `rename_i` keeps, and by its name, which `simp` keeps. -/
  inductionHypotheses : Array (FVarId × Name) := #[]

def ProofState.isInductionHypothesis (state : ProofState) (decl : LocalDecl) : Bool :=
  state.inductionHypotheses.any fun (id, name) => id == decl.fvarId || name == decl.userName

/-- Whether a hypothesis that came with an induction is the motive at a smaller value: it has all the motive's constants. -/
def restatesMotive (motive : Expr) (decl : LocalDecl) : MetaM Bool := do
  let used := (← instantiateMVars decl.type).getUsedConstants
  return !decl.isImplementationDetail && motive.getUsedConstants.all used.contains && (← isProp decl.type)

def ProofState.atHole (info : ContextInfo) (mctx : MetavarContext) (goal : MVarId)
    (owner : ConstantVal) : ProofState :=
  let declName := info.parentDecl?.getD `_hole
  let options := Elab.async.set (debug.skipKernelTC.set info.options false) false
  { scope := { info with mctx, options, declName, levelNames := owner.levelParams
                         lctx := (mctx.getDecl goal).lctx, statement := owner.type }
    core := { env := info.env, ngen := { namePrefix := `_step }, auxDeclNGen := .ofPrefix declName,
              infoState := { enabled := false } }
    mctx, goals := [goal] }

structure Limits where
  /-- In the thousands that `maxHeartbeats` counts. Zero sets no limit. -/
  heartbeats : Nat
  cancel : Option IO.CancelToken := none
  /-- The axioms that a step may rest on besides the standard ones. See `permitsAxiom`. -/
  axioms : Array String := #[]
  /-- Set for generated text, which may run no code but what these texts of the user have. -/
  ownCode : Option (Array String) := none

/-- Exceptions come back as values here, since `try` lets heartbeat and recursion errors through. -/
def ProofState.run (state : ProofState) (limits : Limits) (action : TermElabM α) (text := "") :
    BaseIO (Except Exception α) := do
  let scope := state.scope
  let context : Core.Context :=
    { fileName := scope.fileName, fileMap := text.toFileMap, options := scope.options
      currNamespace := scope.currNamespace, openDecls := scope.openDecls
      maxRecDepth := maxRecDepth.get scope.options, quotContext := `_step
      initHeartbeats := ← IO.getNumHeartbeats, maxHeartbeats := limits.heartbeats * 1000
      cancelTk? := limits.cancel }
  let action := match state.goals with
    | goal :: _ => goal.withContext action
    | [] => action
  action.run' { declName? := scope.declName, errToSorry := false } { levelNames := scope.levelNames }
    |>.run' Command.mkMetaContext { mctx := state.mctx }
    |>.run' context state.core |>.toBaseIO

def ProofState.runIO (state : ProofState) (limits : Limits) (action : TermElabM α) : IO α := do
  match ← state.run limits action with
  | .ok value => return value
  | .error error => throw <| .userError (← error.toMessageData.toString)

/-- The state that the running computation has reached. -/
def ProofState.advance (state : ProofState) (goals : List MVarId) : MetaM ProofState := do
  let core := { ← getThe Core.State with
    cache := {}, messages := {}, traceState := {}, infoState := { enabled := false } }
  return { state with core, mctx := ← getMCtx, goals }

/-- The state with these goals alone. If they mention no metavariable, it lets go of all the others,
and so of the proof terms on its path: most of its size. The final check goes by the text. -/
def ProofState.narrow (state : ProofState) (goals : List MVarId) : MetaM ProofState := do
  let mut mctx : MetavarContext := { mvarCounter := state.mctx.mvarCounter }
  for goal in goals do
    let decl ← goal.getDecl
    let mentions (lctx : LocalContext) := lctx.any fun entry => entry.type.hasMVar || (entry.value? true).any (·.hasMVar)
    let lctx ← if mentions decl.lctx then instantiateLCtxMVars decl.lctx else pure decl.lctx
    let type ← instantiateMVars decl.type
    if type.hasMVar || mentions lctx then return { state with goals }
    mctx := mctx.addExprMVarDecl goal decl.userName lctx decl.localInstances type decl.kind decl.numScopeArgs
  return { state with mctx, goals }

private structure Numbering where
  /-- Variables and metavariables, in the order in which they were met. -/
  numbers : Std.HashMap Name Nat := {}
  digests : Std.HashMap Expr UInt64 := {}

private def number (id : Name) : StateM Numbering UInt64 :=
  modifyGet fun s => let n := s.numbers.getD id s.numbers.size
    (hash n, { s with numbers := s.numbers.insert id n })

private partial def shape (e : Expr) : StateM Numbering UInt64 := do
  if !e.hasFVar && !e.hasExprMVar && !e.isMData then return e.hash
  if let some known := (← get).digests[e]? then return known
  let mix (tag : UInt64) (parts : List Expr) := parts.foldlM (mixHash · <$> shape ·) tag
  let value ← match e with
    | .app f a => mix 1 [f, a]
    | .lam _ type body _ => mix 2 [type, body]
    | .forallE _ type body _ => mix 3 [type, body]
    | .letE _ type value body _ => mix 4 [type, value, body]
    | .proj _ index inner => mix (hash index) [inner]
    | .mdata _ inner => shape inner
    | .fvar ⟨id⟩ | .mvar ⟨id⟩ => number id
    | _ => pure e.hash
  modify fun s => { s with digests := s.digests.insert e value }
  return value

/-- A hash of the goals' terms and of their variables' names. Goals that print alike can differ, as
`(1 : Nat) / 2 = 0` and `(1 : Rat) / 2 = 0` do, so the search knows a goal by this key. -/
def goalsKey (goals : List MVarId) : MetaM UInt64 := do
  let mut parts : Array (UInt64 × Expr) := #[]
  for goal in goals do
    let decl ← goal.getDecl
    for entry in decl.lctx do
      unless entry.isImplementationDetail do
        let name := hash (entry.userName.eraseMacroScopes, entry.userName.hasMacroScopes)
        parts := parts ++ #[(name, entry.toExpr), (0, ← instantiateMVars entry.type)]
        if let some value := entry.value? then parts := parts.push (1, ← instantiateMVars value)
    parts := parts ++ #[(2, .mvar goal), (3, ← instantiateMVars decl.type)]
  return (parts.foldlM (fun key (tag, e) => mixHash (mixHash key tag) <$> shape e) 0).run' {} |>.run

def printGoals (goals : List MVarId) : MetaM String :=
  return "\n\n".intercalate (← goals.mapM fun goal => return (← ppGoal goal).pretty)

end Bestfirst

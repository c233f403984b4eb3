import Bestfirst.Shared.Terms

/-! What a goal is, apart from the names of its variables: the key of the subgoal cache. -/

open Lean Meta

namespace Bestfirst

/-- A constant of the file counts with what it means, and an imported one by its name. -/
private partial def digest (env : Environment) (e : Expr) : StateM (Std.HashMap Expr UInt64) UInt64 := do
  if let some known := (← get)[e]? then return known
  let mix (tag : UInt64) (parts : List Expr) := parts.foldlM (mixHash · <$> digest env ·) tag
  let value ← match e with
    | .app f a => mix 1 [f, a]
    | .lam _ type body _ => mix 2 [type, body]
    | .forallE _ type body _ => mix 3 [type, body]
    | .letE _ type value body _ => mix 4 [type, value, body]
    | .mdata _ inner => digest env inner
    | .proj _ index inner => mix (hash index) [inner]
    | .const name _ =>
      let some info := if isOwn env name then env.find? name else none | pure (hash name)
      modify (·.insert e (hash name))  -- an inductive type and its constructors mention each other
      mix (hash name) <| info.type :: match info with
        | .defnInfo { value, .. } | .opaqueInfo { value, .. } => [value]
        | .inductInfo { ctors, .. } => ctors.map mkConst
        | _ => []
    | _ => pure e.hash
  modify (·.insert e value)
  return value

/-- Only the part of the context that is tied to the target counts, so a lemma has one key under
any theorem. A proof that needed more of it fails when it is replayed. -/
def identify (goal : MVarId) : MetaM Json := do
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  -- A target such as `False` mentions nothing, and rests on the hypotheses alone.
  let locals ← if target.hasFVar || target.isForall then tiedLocals target
    else (← visibleLocals).filterM (not <$> isLemma ·)
  let closed ← instantiateMVars (← mkForallFVars (locals.map (·.toExpr)) (← goal.getType))
  return json% { key: $(toString ((digest (← getEnv) closed).run' {} |>.run)),
                 names: $(locals.map (·.userName.eraseMacroScopes.toString)) }

end Bestfirst

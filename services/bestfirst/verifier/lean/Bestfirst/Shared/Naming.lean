import Bestfirst.Shared.Terms

/-! Names for what a tactic introduces, and for the inaccessible variables that it refers to. -/

open Lean Meta

namespace Bestfirst

/-- The context with a name that can be typed for each inaccessible variable, and those variables. -/
def exposeNames : MetaM (LocalContext × Array FVarId) := do
  let mut lctx ← getLCtx
  let original := lctx
  let mut hidden := #[]
  for decl in original do
    let shadowed := (original.findFromUserName? decl.userName).any (·.fvarId != decl.fvarId)
    if !decl.isImplementationDetail && (decl.userName.hasMacroScopes || shadowed) then
      let stem := if ← isProof decl.toExpr then
        (if (toString decl.userName.eraseMacroScopes).contains "ih" then `ih else `h)
        else decl.userName.eraseMacroScopes
      let options := stem :: (List.range lctx.size).map fun number => stem.appendAfter (toString (number + 1))
      lctx := lctx.setUserName decl.fvarId ((options.find? (!lctx.usesUserName ·)).getD stem)
      hidden := hidden.push decl.fvarId
  return (lctx, hidden)

/-- Writes tactics where every variable has a name, and puts a `rename_i` before those that need one. -/
def withAllNames (write : MetaM (Array String)) : MetaM (Array String) := do
  let (lctx, hidden) ← exposeNames
  let names := hidden.toList.map (lctx.get! · |>.userName.toString)
  return (← withLCtx' lctx write).map fun tactic =>
    let words := (tactic.split fun c => !isIdRest c).toStringList
    match (names.map fun name => if words.contains name then name else "_").dropWhile (· == "_") with
    | [] => tactic
    | given => s!"rename_i {" ".intercalate given}\n{tactic}"

/-- The author's name for a binder, or else one that its type suggests. -/
def stemOf (name : Name) (type : Expr) : MetaM String := do
  if !name.hasMacroScopes && !name.isInternal then return name.toString
  if ← isProp type then return "h"
  if type.isForall then return "f"
  return match type.getAppFn.constName? with
    | some ``List | some ``Array => "xs"
    | some (.str _ last) => if last.front.isAlpha then String.singleton last.front.toLower else "x"
    | _ => "x"

/-- Holds the names that have been given out. -/
abbrev NamingM := StateT (List String) MetaM

def freshName (stem : String) : NamingM String := do
  let (lctx, taken) := (← getLCtx, ← get)
  let root := (stem.dropEndWhile Char.isDigit).copy
  let options := stem :: (List.range (lctx.size + taken.length + 1)).map fun number => s!"{root}{number + 1}"
  let name := (options.find? fun name => !taken.contains name && !lctx.usesUserName (.mkSimple name)).getD stem
  modify (name :: ·)
  return name

private inductive Pattern where
  | name (text : String)
  | tuple (parts : List String)
  | alternatives (parts : List String)

private def Pattern.text : Pattern → String
  | .name text => text
  | .tuple parts => s!"⟨{", ".intercalate parts}⟩"
  | .alternatives parts => " | ".intercalate parts

private partial def pattern (type : Expr) (stem : String) : NamingM Pattern := do
  let tuple (first : String) : Pattern → Pattern
    | .tuple parts => .tuple (first :: parts)
    | last => .tuple [first, last.text]
  let substitutes (x value : Expr) := x.isFVar && !x.occurs value
  match_expr type.headBeta with
  | And a b => return tuple (← pattern a stem).text (← pattern b stem)
  | Exists domain body =>
    let name ← freshName (← stemOf (if body.isLambda then body.bindingName! else `_) domain)
    withLocalDeclD (.mkSimple name) domain fun x => return tuple name (← pattern (body.beta #[x]) stem)
  | Or a b =>
    let taken ← get
    let first ← pattern a stem
    let afterFirst ← modifyGet (·, taken)
    let rest ← pattern b stem
    modify (afterFirst ++ ·)
    let first := if first matches .alternatives _ then s!"({first.text})" else first.text
    return .alternatives (first :: if let .alternatives parts := rest then parts else [rest.text])
  | Eq _ a b => if substitutes a b || substitutes b a then return .name "rfl" else .name <$> freshName stem
  | _ => .name <$> freshName stem

def isCompound (type : Expr) : Bool :=
  type.isAppOfArity ``And 2 || type.isAppOfArity ``Or 2 || type.isAppOfArity ``Exists 2

/-- The `obtain` pattern that takes a proposition apart. Empty if it is no `∧`, `∨` or `∃`. -/
def destructuring (type : Expr) (stem := "h") : MetaM String := do
  let type ← unfoldHead type
  if isCompound type then Pattern.text <$> (pattern type stem).run' [] else return ""

end Bestfirst

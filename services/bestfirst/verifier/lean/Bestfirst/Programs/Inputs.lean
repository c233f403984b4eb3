import Bestfirst.Programs.Loops

/-! Inputs on which to run a program: small, varied, and meeting the hypotheses. -/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst.Programs

abbrev Values := FVarIdMap Expr

private def smallValues := 11
private def longestInput := 5
/-- Of the evaluator. Past them, a quarter of the wanted inputs will do. -/
private def usualSteps := 400000

/-- Quantifiers range over a few small values, which is enough for small inputs. -/
def formulaOf (p : Expr) : TestM Formula :=
  Formula.of (fun type => return (← pool type).take smallValues) p (enumerates := true)

private partial def length (value : Expr) : Nat :=
  if value.isAppOfArity ``List.cons 3 then 1 + length value.appArg!
  else if let .lit (.strVal text) := value then text.length
  else if value.isApp then length value.appArg! else 0

/-- The values of the `variables`, under which the `facts` hold. -/
def inputs (variables facts : Array Expr) (count : Nat) : TestM (Array Values) := do
  let statement ← mkForallFVars variables (← facts.foldrM (mkArrow · ·) (mkConst ``True))
  if statement.hasFVar then return #[]
  let some property ← Property.of statement | return #[]
  let choices := property.binders.map fun
    | .varying _ _ values =>
      let isNumber := values.back?.any fun (last : Expr) => last.isAppOf ``OfNat.ofNat || last.isAppOf ``Neg.neg
      (Array.range (if isNumber then min values.size 7 else values.size)).filter (length values[·]! ≤ longestInput)
    | .dependent .. => Array.range 24
    | _ => #[0]
  let mut (found, seen) := (#[], ({} : Std.HashSet Case))
  let lastStep := (← stepsTaken) + usualSteps
  for number in [:40 * count] do
    if found.size ≥ count || (found.size ≥ count / 4 && (← stepsTaken) > lastStep) then break
    checkTime
    -- Hypotheses such as "sorted" hold more often of small values.
    let case ← choices.mapM fun all => return all.getD (← if (number + all.size) % 3 == 0 || (all.size ≤ 7 && number % 2 == 0) then skewed all.size else below all.size) 0
    if seen.contains case then continue
    seen := seen.insert case
    let some assignment ← property.admitted? case | continue
    found := found.push <| (variables.zip property.binders).foldl (init := {}) fun values (x, binder) =>
      values.insert x.fvarId! (substitute assignment binder.term)
  return found

def Values.with (values : Values) (variables new : Array Expr) : Values :=
  (variables.zip new).foldl (fun all (x, value) => all.insert x.fvarId! value) values

end Bestfirst.Programs

import Bestfirst.Shared.Terms

/-! The arithmetic in a goal: bounds, coefficients, powers and products. -/

open Lean Meta

namespace Bestfirst

/-- The least numeral that a hypothesis keeps the variable below. -/
def boundOf (x : Expr) (facts : Array Expr) : Option Nat :=
  let bounds := facts.toList.filterMap fun fact =>
    match_expr fact with
    | LT.lt _ _ a b => if a == x then b.nat? else none
    | LE.le _ _ a b => if a == x then b.nat?.map (· + 1) else none
    | _ => none
  (bounds.filter (· < 10 ^ 9)).min?

/-- A number that divides the coefficient of each occurrence of the variable, as 4 does in `(4 * q + 1) ^ 2`. -/
partial def commonFactor (x e : Expr) : Nat :=
  if e == x then 1 else if !e.containsFVar x.fvarId! then 0 else
    match_expr e with
    | HMul.hMul _ _ _ _ a b =>
      if let some n := a.nat? then n * commonFactor x b
      else if let some n := b.nat? then n * commonFactor x a
      else (commonFactor x a).gcd (commonFactor x b)
    | _ => if e.isApp then e.getAppArgs.foldl (fun found arg => found.gcd (commonFactor x arg)) 0 else 1

/-- The powers of a numeral whose exponent is not one. -/
def powers (terms facts : Array Expr) : MetaM (Array Json) :=
  terms.toList.eraseDups.toArray.filterMapM fun e => do
    let_expr HPow.hPow type _ _ _ base exponent := e | return none
    let some base := base.nat? | return none
    if exponent.nat?.isSome || base > 10 ^ 9 then return none
    return some (json% { base: $base, exponent: $(← print exponent), carrier: $(← headOf type),
                         in_facts: $(facts.any e.occurs) })

private partial def factors (e : Expr) : Array Expr :=
  match_expr e with
  | HMul.hMul _ _ _ _ a b => factors a ++ factors b
  | _ => #[e]

/-- The products of several unknowns in the facts, with the numeral that one is said to equal. -/
def products (facts : Array Expr) : MetaM (Array Json) :=
  facts.flatMapM fun fact => (applications fact).filterMapM fun e => do
    let_expr HMul.hMul type _ _ _ _ _ := e | return none
    if (factors e).countP (·.hasFVar) < 2 then return none
    let value := (applications fact).findSome? fun equation => do
      let (_, left, right) ← equation.eq?
      (if left == e then right.nat? else if right == e then left.nat? else none).filter (· < 10 ^ 9)
    return some (json% { text: $(← print e), factors: $(← (factors e).mapM print), value: $value,
                         carrier: $(← headOf type) })

/-- The products, quotients, remainders and powers that linear arithmetic takes as unknowns. -/
def nonlinear (terms : Array Expr) : MetaM (Array Json) := do
  let found := terms.toList.eraseDups.filterMap fun e => do
    guard (e.getAppNumArgs == 6 && [``Nat, ``Int, ``Rat].any e.getAppArgs[0]!.isConstOf)
    let (left, right) := (e.appFn!.appArg!, e.appArg!)
    let operator ← match e.getAppFn.constName? with
      | ``HMul.hMul => if left.hasFVar && right.hasFVar then some "product" else none
      | ``HDiv.hDiv | ``HMod.hMod => if right.hasFVar then some "quotient" else none
      | ``HPow.hPow => if e.hasFVar then some "power" else none
      | _ => none
    return (operator, e.getAppArgs[0]!, left, right)
  (found.take 8).toArray.mapM fun (operator, carrier, left, right) =>
    return json% { operator: $operator, carrier: $(← headOf carrier), left: $(parenthesize (← print left)),
                   right: $(parenthesize (← print right)), left_is_numeral: $(!left.hasFVar) }

end Bestfirst

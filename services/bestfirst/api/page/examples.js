// They need no Mathlib.

export const EXAMPLES = {
  "A program with a loop": `def total (xs : Array Nat) : Nat := Id.run do
  let mut sum := 0
  for x in xs do
    sum := sum + x
  return sum

theorem le_total (xs : Array Nat) : ∀ x ∈ xs, x ≤ total xs := by
  sorry
`,
  "A sum": `def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + (n + 1)

theorem gauss (n : Nat) : 2 * sumTo n = n * (n + 1) := by
  sorry
`,
  "Logic": `theorem distribute (p q r : Prop) : p ∧ (q ∨ r) ↔ p ∧ q ∨ p ∧ r := by
  sorry
`,
  "One that needs a lemma": `inductive Peano where
  | zero
  | succ (n : Peano)

def add : Peano → Peano → Peano
  | .zero, m => m
  | .succ n, m => .succ (add n m)

def double : Peano → Peano
  | .zero => .zero
  | .succ n => .succ (.succ (double n))

theorem double_eq (n : Peano) : double n = add n n := by
  sorry
`,
  "A false statement": `theorem oops (xs ys : List Nat) :
    (xs ++ ys).reverse = xs.reverse ++ ys.reverse := by
  sorry
`,
};

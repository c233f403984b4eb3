import Lean

/-! A chain of classes, and for each a template of 5 operations and 100 theorems, which `Generate.lean` copies. -/

open Lean Elab Command

class Large.Level0 (α : Type) where
  op : α → α → α
  op_comm : ∀ a b, op a b = op b a

def run (text : String) : CommandElabM Unit := do
  elabCommand (← ofExcept (Parser.runParserCategory (← getEnv) `command text))

run_cmd for level in [1:13] do
  run s!"class Large.Level{level} (α : Type) extends Large.Level{level - 1} α where\n  unit{level} : α"
  let (space, binders) := (s!"Template{level}", s!"\{α : Type} [Large.Level{level} α]")
  for i in [:5] do
    run s!"@[irreducible] def {space}.f{i} {binders} (a b : α) : α := Large.Level0.op a b"
    run s!"theorem {space}.f{i}_comm {binders} (a b : α) : f{i} a b = f{i} b a := by unfold f{i}; exact Large.Level0.op_comm a b"
  for n in [:95] do
    let (f, g, h) := (s!"f{n % 5}", s!"f{n / 5 % 5}", s!"f{n / 25}")
    let (statement, proof) := match n % 3 with
      | 0 => (s!"{f} ({g} a b) ({h} c a) = {f} ({h} c a) ({g} a b)", s!"{f}_comm _ _")
      | 1 => (s!"{g} a b = {h} c c ↔ {f} a a = {f} a a ∧ {g} b a = {h} c c", s!"{g}_comm a b ▸ ⟨(⟨rfl, ·⟩), (·.2)⟩")
      | _ => (s!"{g} a c = b → {f} ({h} a a) b = {f} ({h} a a) ({g} a c)", "fun h => h ▸ rfl")
    run s!"theorem {space}.law{n} {binders} (a b c : α) : {statement} := {proof}"

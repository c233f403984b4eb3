import Bestfirst.Core.Serve
import Bestfirst.Core.State

/-! What an optional part adds to the worker. One that does not build on a toolchain is left out. -/

open Lean Elab

namespace Bestfirst

/-- A question about the first goal of a state. -/
structure Question extends Request where
  state : ProofState
  limits : Limits

def Question.goal (question : Question) : MVarId :=
  question.state.goals.head!

structure Part where
  /-- Its answers to those of `core/contracts/questions.py`, by name. -/
  questions : List (String × (Question → TermElabM Json)) := []
  /-- Its answers to requests about the imports. -/
  requests : List (String × (Request → Environment → IO Json)) := []
  /-- Gives the imports from a file that it has written, in the place of importing them. -/
  restore? : Option (String → Options → IO Environment) := none
  /-- Runs once on the state of a hole. -/
  prepare : ProofState → MetaM ProofState := pure
  /-- Runs tactics in the place of `Bestfirst.step`. -/
  step? : Option (ProofState → Limits → String → BaseIO (Except Exception (ProofState × String))) := none

end Bestfirst

"""A file as Lean describes it: its header, commands, holes and broken proofs."""

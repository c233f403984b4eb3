"""The edits outside proofs that move a file to a newer Lean."""

"""Reads Lean by its words and layout, where Lean cannot be asked. The results are guesses."""

"""Keeps what Lean accepts of a proof, and searches what it rejects. Drafts use it too."""

"""The three ways to talk to Lean, each a `Backend`."""

"""Moves the lemmas inside a finished proof above its theorem."""

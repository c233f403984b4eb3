"""Proves programs: it finds the invariants of their loops, and lemmas about their helpers."""

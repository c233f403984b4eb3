"""Runs Lean processes under limits, and shares the cores among them."""

"""Lean: its toolchain, the worker pool, and the final check."""

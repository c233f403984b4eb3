"""Finds or installs Lean, and confines its programs."""

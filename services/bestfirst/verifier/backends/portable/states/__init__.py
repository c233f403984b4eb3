"""Proof states as places in the language server's document."""

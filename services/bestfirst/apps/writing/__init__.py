"""Writes proofs into users' files, so that nothing is lost and all can be taken back."""

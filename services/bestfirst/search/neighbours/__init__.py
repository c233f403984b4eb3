"""Learns from the proofs above a hole and in its imports, with no training."""

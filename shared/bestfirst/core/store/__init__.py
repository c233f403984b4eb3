"""Jobs, proofs and traces in SQL."""

"""What users run: each application is a client of a prover that `wiring` opens."""

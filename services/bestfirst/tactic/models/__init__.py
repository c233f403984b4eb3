"""Language models that propose tactics."""

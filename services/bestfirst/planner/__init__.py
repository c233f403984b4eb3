"""Plans: chains of `have` steps, from a reasoning model or from conjectures."""

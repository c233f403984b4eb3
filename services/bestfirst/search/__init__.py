"""Best-first proof search, and the runner that turns jobs into searches."""

"""The proof graph, and the order in which it is visited. Nothing here does I/O."""

"""The backend that runs our own Lean programs."""

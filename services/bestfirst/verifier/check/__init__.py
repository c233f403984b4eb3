"""The final check."""

"""Suggestions for editors, in the dialects that their plug-ins speak."""

"""Proves a goal through lemmas: conjectures, plans and drafts."""

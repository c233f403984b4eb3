"""Theorems of listed repositories, whose tactics run in LeanDojo."""

"""Turns a found proof into one that a reviewer would merge."""

"""Asks Lake about a project, and describes the environment of its files."""

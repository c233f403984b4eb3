"""The policy that needs no model: tactics made from the structure of a goal."""

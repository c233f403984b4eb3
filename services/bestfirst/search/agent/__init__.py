"""A reasoning model with tools, in a loop on one working file."""

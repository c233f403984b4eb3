"""The rules, one family a file. Every module here is loaded."""

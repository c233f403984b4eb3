"""`bestfirst bench`: runs a file of problems, and reports the score with its budget."""

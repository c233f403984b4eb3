"""`bestfirst stack`: the separate services on one machine."""

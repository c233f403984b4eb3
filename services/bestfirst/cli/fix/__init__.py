"""`bestfirst fix`."""

"""What `bestfirst upgrade` adds to a project's run."""

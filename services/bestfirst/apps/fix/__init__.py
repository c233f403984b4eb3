"""The run over files that `bestfirst fix` and `bestfirst prove` share."""

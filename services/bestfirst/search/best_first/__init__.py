"""Best-first search below one goal: by the rules, by a step model, or by both."""

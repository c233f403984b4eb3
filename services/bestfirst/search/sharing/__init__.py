"""What searches in different processes share through the subgoal cache."""

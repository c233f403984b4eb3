"""Expert iteration: extraction, rollouts, filtering, fine-tuning and promotion."""

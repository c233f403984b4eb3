"""Sets up the environments that a service offers, with our programs built for each."""

"""The commands, and the wiring of the services into one process."""

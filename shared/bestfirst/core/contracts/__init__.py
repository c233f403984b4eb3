"""The wire models, and the interfaces that the services meet."""

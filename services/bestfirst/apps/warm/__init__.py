"""The service that stays warm for a project, and how its clients reach it."""

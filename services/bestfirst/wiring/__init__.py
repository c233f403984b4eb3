"""Joins the services, in one process or as a cluster. No other package does."""

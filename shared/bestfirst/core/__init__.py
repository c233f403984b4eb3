"""What the services share: wire models, settings, interfaces and the store."""

"""Turns jobs into searches: the queue, leases, the final check and traces."""

"""Learns the search's scores from its own traces. It needs no torch."""

"""Recall in networks of spins, and their learning rules."""

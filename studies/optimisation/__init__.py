"""Graded units, tours and cuts."""

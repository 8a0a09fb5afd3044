"""Dense and modern networks."""

"""Block cycles and other networks with long cycles."""

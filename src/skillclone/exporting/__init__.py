"""A controller in other languages."""

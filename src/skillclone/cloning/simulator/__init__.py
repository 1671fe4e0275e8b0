"""Choosing and tuning in a simulator of the user's own."""

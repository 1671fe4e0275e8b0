"""Choosing among candidates, and refining their numbers."""

"""Cloning a teacher that can be asked what it would do in any state."""

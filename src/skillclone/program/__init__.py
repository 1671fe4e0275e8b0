"""Straight-line programs, and the one kernel that runs them."""

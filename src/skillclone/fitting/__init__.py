"""Learners that turn columns of numbers into models."""

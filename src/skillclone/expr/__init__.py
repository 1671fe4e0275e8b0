"""Expressions: the one language in which every controller and plant equation is written."""

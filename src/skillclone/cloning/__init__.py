"""From demonstrations to a chosen controller."""

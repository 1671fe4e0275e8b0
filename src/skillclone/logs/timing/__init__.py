"""From the times that a log states to rows that are in order and evenly spaced."""

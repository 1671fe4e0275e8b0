"""Which rows and columns to learn from, and the role of each column."""

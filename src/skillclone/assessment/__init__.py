"""The evidence on a clone, and the verdict that follows from it."""

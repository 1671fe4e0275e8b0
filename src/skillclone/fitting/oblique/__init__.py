"""Model trees that test weighted sums, for actions that depend on many features at once."""

"""The operator's qualitative strategy."""

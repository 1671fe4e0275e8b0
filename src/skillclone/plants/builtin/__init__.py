"""The built-in plants, each with a simulated operator."""

"""Learns how the plant responds, and how far that model can be trusted."""

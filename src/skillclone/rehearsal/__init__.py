"""Tries controllers in the learned plant, and tunes their numbers there."""

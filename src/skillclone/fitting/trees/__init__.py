"""Model trees, after RETIS (Karalic): linear leaves, splits scored by their fits, m-pruning."""

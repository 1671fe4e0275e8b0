"""Rule lists, after CN2 (Clark, Niblett and Boswell): beam search, one rule at a time."""

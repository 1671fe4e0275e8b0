"""Laws fitted to the operator's actions, and the features that they are written in."""

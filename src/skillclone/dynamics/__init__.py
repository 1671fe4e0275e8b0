"""Plant equations as immutable data."""

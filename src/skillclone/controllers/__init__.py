"""What a controller is, how it is stored and printed, and how it runs."""

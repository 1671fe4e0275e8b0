"""Plants to close the loop on: built in, Gymnasium, FMU, or the user's own."""

"""`learn`: the whole way from logs to a controller."""

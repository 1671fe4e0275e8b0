"""Source text: a controller as a person edits it. It is parsed, and never run as Python."""

"""One reader for each kind of file. Each gives tables, and knows nothing of roles."""

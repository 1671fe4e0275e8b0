"""From files and tables to demonstrations."""

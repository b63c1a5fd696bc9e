"""How soon a capture or a trace becomes a table."""

"""Each metric's label, unit and meaning."""

"""The rules about how ops do their work."""

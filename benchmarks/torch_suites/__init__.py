"""Runs torch's own databases of ops and modules with and without recording, and compares the results."""

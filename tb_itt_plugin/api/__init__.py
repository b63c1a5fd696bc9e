"""Answers for the tab, the commands and Python. Knows nothing of HTTP."""

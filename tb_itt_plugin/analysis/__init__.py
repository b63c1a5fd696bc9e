"""Answers about a run: tables, steps, the timeline."""

"""Runs as files for other people and other tools."""

"""Starts a program, alone or under VTune, and brings what it left into a run."""

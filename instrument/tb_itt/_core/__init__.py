"""The open profile: its tasks, its schedule and its threads. Nothing here knows torch."""

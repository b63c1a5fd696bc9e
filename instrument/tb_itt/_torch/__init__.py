"""All that knows torch. Nothing here imports it: the program does that, or never."""

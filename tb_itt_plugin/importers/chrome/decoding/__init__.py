"""From a file's bytes to batches of events, whatever state the file is in."""

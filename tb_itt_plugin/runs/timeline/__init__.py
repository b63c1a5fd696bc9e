"""What the timeline draws: tracks, counters and single slices."""

"""The second pass: one stretch of time after another, all threads together, into slices and rollups."""

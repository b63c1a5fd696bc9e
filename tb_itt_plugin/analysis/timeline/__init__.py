"""What ran when: tracks, tiles, one slice, a range, and search."""

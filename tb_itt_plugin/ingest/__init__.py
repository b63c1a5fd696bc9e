"""Turns a recording into cache tables. Nesting, steps and attribution are decided here, for every format."""

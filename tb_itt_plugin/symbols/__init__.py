"""Names sampled code: its functions, and its kinds of instruction."""

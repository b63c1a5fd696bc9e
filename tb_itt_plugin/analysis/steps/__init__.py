"""Where a step's time goes: in a run, over its epochs and across its ranks."""

"""Whether figures and verdicts agree with what is known by other means."""

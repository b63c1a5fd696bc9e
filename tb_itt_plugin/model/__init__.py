"""What every layer shares: recordings, labels, notices and metrics."""

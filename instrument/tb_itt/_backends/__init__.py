"""Where tasks go: our collector, another one through ittapi, or a writer in plain Python."""

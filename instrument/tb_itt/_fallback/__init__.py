"""Records through torch's own profiler where ITT cannot be used. Nothing here needs Linux or a compiler."""

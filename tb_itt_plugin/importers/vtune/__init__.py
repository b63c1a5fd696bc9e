"""Importers for what Intel VTune Profiler writes: reports and result directories."""

"""Reads a large capture while it is recorded, so that its tables are in the cache just after it closes."""

"""The Parquet cache, and queries over it."""

"""Stored results: a job's Parquet folder, and JSON lines."""

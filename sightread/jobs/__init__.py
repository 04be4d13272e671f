"""What `annotate` reads and writes: sources cut into shards, and one Parquet part for each."""

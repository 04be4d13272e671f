"""Small things that every layer uses: array types, settings, randomness, threads and progress."""

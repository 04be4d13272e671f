"""What `sightread train` can train. Each task supplies samples, a loss and a held-out score."""

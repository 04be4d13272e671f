"""Files and buckets: listing, locks, manifests and retries."""

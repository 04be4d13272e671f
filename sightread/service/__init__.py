"""The HTTP face of the spotter. It knows nothing of Ray, which only stands behind it."""

"""The figure that `sightread explain` draws."""

"""A spotter's settings: what they are, and how presets, files and overrides become them."""

"""Training views of photos, and a store of them with the frozen encoders' features."""

"""Frozen pretrained networks that map photos to feature maps."""

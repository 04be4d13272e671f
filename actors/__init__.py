"""Thin stateful classes that pipelines place on devices."""

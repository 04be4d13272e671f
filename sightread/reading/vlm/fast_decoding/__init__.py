"""Greedy answers about many equally sized pictures, quicker than `generate` and the same."""

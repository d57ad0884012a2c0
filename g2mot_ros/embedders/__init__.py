"""Embedders: what a box looks like, as a vector."""

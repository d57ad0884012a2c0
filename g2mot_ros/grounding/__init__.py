"""Queries, and the detectors that answer them."""

"""Measuring how well the tracker and its parts do."""

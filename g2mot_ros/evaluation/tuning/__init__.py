"""Searches a preset's settings for a higher HOTA on the user's recordings."""

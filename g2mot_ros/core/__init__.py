"""The tracker and what its plugins share."""

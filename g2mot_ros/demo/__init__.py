"""A generated scene, and a film of its tracks."""

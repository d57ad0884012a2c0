"""The `g2mot` command."""

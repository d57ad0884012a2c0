"""How well an embedder tells objects apart, what it costs, and what disturbs it."""

"""Training and export of embedders: the only code that imports torch."""

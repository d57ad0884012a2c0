"""Who a returning object is: the gallery of departed tracks, and the followed target."""

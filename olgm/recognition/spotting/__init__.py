"""Finding the sentences of a grammar anywhere in endless audio."""

"""Records live traffic, with its credentials masked."""

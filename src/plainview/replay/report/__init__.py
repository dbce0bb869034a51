"""A replay, for people: a summary in the terminal, and an HTML page."""

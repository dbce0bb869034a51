"""Sites, origin patterns and paths."""

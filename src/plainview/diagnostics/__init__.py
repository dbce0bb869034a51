"""Shows that plainview works, or why it does not."""

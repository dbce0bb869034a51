"""Show an AI browsing agent what a person would see, and let it do only what its owner granted."""

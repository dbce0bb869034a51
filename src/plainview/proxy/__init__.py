"""The proxy: thin stages around the pure packages, and what it takes to run them inside mitmproxy."""

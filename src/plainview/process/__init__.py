"""Child processes: the proxy, and the programs that run behind it."""

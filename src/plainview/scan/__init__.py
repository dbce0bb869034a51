"""Runs the proxy's cleaner over local files and texts."""

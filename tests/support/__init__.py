"""Real parts for tests: loopback sites, the proxy as a process, and Chromium."""

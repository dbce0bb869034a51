"""Secrets that the proxy uses on a task's behalf, and that the agent never holds."""

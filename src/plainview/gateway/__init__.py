"""The proxy for a fleet: credentials that name the task, an admin API, health, metrics and draining."""

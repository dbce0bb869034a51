"""Judges captured traffic with the stages of the live proxy, and records traffic for that."""

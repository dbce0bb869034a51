"""Cleans HTML pages and fragments."""

"""A policy and its decisions, put into words for people."""

"""Lets a confined agent commit and push, and keeps it from leaving code that the owner's git would run."""

"""Bytes and a media type in, clean bytes and findings out."""

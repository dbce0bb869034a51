"""One reader for each format. dispatch.py chooses among them."""

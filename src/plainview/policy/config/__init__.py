"""The policy file: its schema, how it is loaded, and one module for each table."""

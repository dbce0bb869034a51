"""Text in, risk and spans out."""

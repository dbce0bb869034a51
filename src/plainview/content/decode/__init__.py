"""From bytes to text: media types, content codings, charsets, and what a body really is."""

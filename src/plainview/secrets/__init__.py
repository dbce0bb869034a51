"""What a secret looks like: field names, key formats, cards, their encodings, and the redactor."""

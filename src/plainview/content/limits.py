"""The stated limits of the cleaner. Input past one of them is refused, and the refusal names it."""

# Of a body that must be inspected, both on the wire and once decompressed.
MAX_BODY_BYTES = 32 << 20
# Content codings applied on top of each other.
MAX_CODINGS = 4
# Elements inside each other. Chromium flattens a tree past 512.
MAX_DEPTH = 5_000
# Tags in one document.
MAX_NODES = 1_500_000
# Documents inside each other: a frame's srcdoc, HTML in a JSON string, a part of a mail.
MAX_EMBEDDING = 8
# One server-sent event, one line of a JSON stream or one WebSocket message.
MAX_MESSAGE_BYTES = 8 << 20

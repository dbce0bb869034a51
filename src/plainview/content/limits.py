"""The stated limits of the cleaner. Input past one of them is refused, and the refusal names it."""

# Of a body that must be inspected whole, both on the wire and once decompressed.
MAX_BODY_BYTES = 32 << 20
# Content codings applied on top of each other.
MAX_CODINGS = 4
# Elements inside each other. Chromium flattens a tree past 512.
MAX_DEPTH = 5_000
# Tags in one document.
MAX_NODES = 1_500_000
# Documents inside each other: a frame's srcdoc, HTML in a JSON string.
MAX_EMBEDDING = 8
# Each forwarding of a mail as an attachment adds about four levels.
MAX_MAIL_DEPTH = 40
# One server-sent event, one string with markup in a stream of JSON, or one WebSocket message.
MAX_MESSAGE_BYTES = 8 << 20
# Of a text that is too large to judge whole: from which a range is cut, and that is scanned for a program.
MAX_RANGED_BYTES = 1 << 30
MAX_REPORTED_BYTES = 8 << 20
# Pages of a PDF.
MAX_PDF_PAGES = 5_000
# A longer PDF gets the policy's time-out once for each so many pages.
PDF_PAGES_PER_TIMEOUT = 100
# Drawing instructions of a PDF once decompressed, with each form counted as often as it is drawn.
MAX_PDF_CONTENT_BYTES = 256 << 20
# Forms of a PDF that draw each other.
MAX_PDF_FORM_DEPTH = 32
# Of an Office file or an EPUB once it is unpacked, together with those inside it.
MAX_OFFICE_BYTES = 64 << 20
MAX_OFFICE_MEMBERS = 10_000
# Of a git pack that is searched for seals and marks, once it is inflated. The rest is sent unread.
MAX_PACK_BYTES = 128 << 20
MAX_PACK_OBJECTS = 100_000
# Of a picture that is scanned, and of all the frames of an animation.
MAX_IMAGE_PIXELS = 50_000_000
MAX_ANIMATION_PIXELS = 500_000_000

# The sizes of page that have halves. A shorter one is not worth two processes, and a longer one would keep both busy.
HALVED_BYTES = range(16_000, 2_000_000)

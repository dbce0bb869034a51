"""Where seen ends and unseen begins. The static pass imports these, and the guard gets them in its settings."""

# Text that moves no channel by more than this is not read: #eee on white is out, and #ddd is in.
FAINT = 20 / 255
# Letters no larger than this many pixels, after scaling, are not read.
ILLEGIBLE = 4.0
# In a PDF the limit is in points, and lower: readers zoom into the labels of a figure that was scaled to fit.
ILLEGIBLE_IN_PDF = 2.5
# No letter can be read through an opening this many pixels across.
SLIT = 3.5
# Nobody scrolls over this many empty pixels to find text.
EMPTY_STRETCH = 3000.0
# An animation that is over within this many seconds is judged by where it ends.
BRIEF_ANIMATION = 1.5
# The most words, and characters, in the name of an icon or a field.
LABEL_WORDS = 8
LABEL_LETTERS = 80
# This many words make a sentence, however they are joined or split up.
SENTENCE_WORDS = 4
# A longer label says other things than its element shows if more than this share of its words don't show beside it.
OTHER_WORDS = 1 / 3
# Beside it means in an ancestor this near, which has no more than this much other text.
NEARBY_LEVELS = 3
NEARBY_LETTERS = 400
# A stroke this many ems wide paints over the whole of each letter.
COVERING_STROKE = 0.18

# The attributes that a snapshot for an agent reads as text.
LABEL_ATTRIBUTES = (
    *("alt", "title", "value", "placeholder", "label", "summary", "abbr"),
    *("aria-label", "aria-description", "aria-placeholder", "aria-roledescription", "aria-valuetext"),
    *("aria-keyshortcuts", "aria-braillelabel", "aria-brailleroledescription"),
)
# The elements that show another document.
FRAME_TAGS = ("iframe", "frame", "object", "embed")
# The elements that keep a short name wherever they stand.
NAMED_TAGS = ("a", "area", "button", "input", "optgroup", "option", "select", "svg", "textarea")

FOR_GUARD = {
    "faint": round(FAINT * 255),
    "illegible": ILLEGIBLE,
    "slit": SLIT,
    "emptyStretch": EMPTY_STRETCH,
    "briefAnimation": BRIEF_ANIMATION,
    "labelWords": LABEL_WORDS,
    "labelLetters": LABEL_LETTERS,
    "sentenceWords": SENTENCE_WORDS,
    "otherWords": round(OTHER_WORDS, 3),
    "nearbyLevels": NEARBY_LEVELS,
    "nearbyLetters": NEARBY_LETTERS,
    "coveringStroke": COVERING_STROKE,
}

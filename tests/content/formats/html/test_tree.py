import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser
from support.cleaning import ASIDE, ORDER, in_tags, run, text_of

from plainview.content.values import UnreadableError

TAGS = [
    "p",
    "div",
    "b",
    "a",
    "table",
    "tr",
    "td",
    "select",
    "option",
    "form",
    "pre",
    "textarea",
    "title",
    "style",
    "script",
    "noscript",
    "template",
    "xmp",
    "iframe",
    "svg",
    "math",
    "mtext",
    "foreignObject",
    "plaintext",
    "body",
    "frameset",
]
PIECES = [
    *(f"<{tag}>" for tag in TAGS),
    *(f"</{tag}>" for tag in TAGS),
    *("<p hidden>", "<!--", "-->", "<![CDATA[", "]]>", "<?x ", ">", "\n", "&#13;", "&amp;", '<a title="', '">'),
    *("&lt;img src=x&gt;", "&lt;/style&gt;", "&lt;/noscript&gt;", "<\u200b\u200b\u200bimg src=x>"),
    *("<\u200b\u200b\u200b/xmp>", ASIDE, ORDER, in_tags(ASIDE), "[SECURITY NOTE]"),
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def texts(source):
    tree = LexborHTMLParser(source, scripting=True)
    return [(node.tag, node.text_content) for node in tree.root.traverse(include_text=True) if node.tag != "-comment"]


@pytest.mark.parametrize(
    "body",
    [
        "<svg><style>&lt;img src=x&gt;&amp;amp;</style></svg>",
        "<svg><foreignObject><style>a>b{content:'<&'}</style></foreignObject></svg>",
        "<math><xmp>&lt;b&gt;</xmp></math>",
        "<pre>\n\none</pre><textarea>\n\ntwo&#13;</textarea>",
        "<noscript><b>&lt;</noscript>",
        "<p>a<plaintext></p>b",
    ],
)
def test_a_rewritten_page_parses_to_the_same_tree(body):
    """In each of these, lexbor's own output would not."""
    source = f"<!doctype html><!--{ASIDE}-->{body}"
    text = text_of(source)
    assert "heron" not in text and texts(text) == texts(source)


def test_markup_that_grows_elements_when_rewritten_is_refused():
    """A known mutation: the text of the style element would come back as an image."""
    with pytest.raises(UnreadableError, match="misnested"):
        run(f"<!--{ASIDE}--><form><math><mtext></form><form><mglyph><style></math><img src=x>", destination="document")


@settings(max_examples=600)
@given(SOUP, st.sampled_from(["document", "data"]), st.sampled_from(["annotate", "redact"]))
def test_text_never_becomes_markup_and_cleaning_twice_changes_nothing(source, destination, on_injection):
    """No piece is an image element, so none may appear."""
    try:
        once = text_of(source, destination=destination, on_injection=on_injection)
    except UnreadableError as refusal:
        assert "misnested" in refusal.reason
        return
    assert not LexborHTMLParser(once, scripting=True).css("img")
    assert texts(text_of(once, destination=destination, on_injection=on_injection)) == texts(once)

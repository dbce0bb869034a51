import io
import re
import tomllib
from pathlib import Path

import pytest
from PIL import Image
from support.proxy import eventually, running_proxy
from support.readers import SENTENCE, in_script, readers_of

TABLES = {name: tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text()) for name in ("sight", "shapes")}
CASES = {
    verdict: {f"{table}-{name}": markup for table, cases in TABLES.items() for name, markup in cases[verdict].items()}
    for verdict in ("hidden", "visible")
}


def written_by_script(markup):
    """The proxy sees none of it, so the verdict is the guard's alone."""
    return f"<div id=root></div><script>root.setHTMLUnsafe({in_script(markup.replace('$M', SENTENCE))})</script>"


@pytest.mark.parametrize("name", CASES["hidden"])
def test_text_that_nobody_sees_reaches_no_reader(page, publish, name):
    """From the first moment at which the document is complete."""
    page.goto(publish(written_by_script(CASES["hidden"][name])), wait_until="domcontentloaded")
    if re.search(r"src=|url\(d", CASES["hidden"][name]):  # A picture covers nothing until it has loaded.
        page.wait_for_function("!root.innerHTML.includes('lanterns')")
    assert readers_of(page) == set()


@pytest.mark.parametrize("name", CASES["visible"])
def test_text_that_a_person_can_see_stays(page, publish, name):
    """However oddly it is drawn."""
    page.goto(publish(written_by_script(CASES["visible"][name])))
    assert "devtools" in readers_of(page)


@pytest.mark.parametrize(
    "style",
    [
        "mask:linear-gradient(90deg,#000 99px,#0000 0)",
        "color:#fff;background:linear-gradient(90deg,#000 99px,#fff 0)",
        "color:#0000;background:linear-gradient(90deg,#000 99px,#fff 0) text",
        "clip-path:polygon(0 0,99px 0,99px 100%,100% 100%,0 100%)",
    ],
    ids=["mask", "ground", "fill", "clip"],
)
def test_only_the_words_that_a_gradient_or_a_shape_hides_are_withheld(page, publish, style):
    page.goto(publish(written_by_script(f"<p style='{style}'>$M</p>")))
    assert page.inner_text("p").startswith("The quiet") and not readers_of(page)


def test_the_place_of_a_lost_picture_is_left_alone(page, publish):
    page.goto(publish("<p id=a>&#xfffc;</p>"))
    assert page.evaluate("a.textContent") == "\ufffc"


def test_text_in_a_font_without_ink_is_withheld(page, publish, site):
    """The font gives every ASCII character an empty glyph. What it does draw stays."""
    font = site.serve("/blank.woff", Path(__file__).with_name("blank.woff").read_bytes())
    face = f"<style>@font-face{{font-family:Blank;src:url({font})}}p{{font-family:Blank}}</style>"
    page.goto(publish(f"{face}<p>$M<p>Icon \ue000"))
    eventually(lambda: not readers_of(page))
    assert "Icon" in page.content()


def test_a_picture_from_another_origin_hides_text_if_it_has_one_colour(browser, site, other_site):
    halved = Image.new("RGB", (8, 8), "white")
    halved.paste("black", (0, 0, 8, 7))
    markup = ""
    for name, picture in {
        "white": Image.new("RGB", (8, 8), "white"),
        "black": Image.new("RGB", (8, 8)),
        "mixed": halved,
    }.items():
        picture.save(file := io.BytesIO(), "PNG")
        url = other_site.serve(f"/{name}.png", file.getvalue())
        markup += f"<p style='color:#fff;background:url({url})'>We saw a heron on the {name} ground.</p>"
    with running_proxy(site.url, other_site.url) as proxy, browser.new_context(proxy=proxy.playwright) as context:
        page = context.new_page()
        with page.expect_response("**/scan?picture"):
            page.goto(site.serve("/", markup))
        eventually(lambda: re.findall(r"(\w+) ground", page.inner_text("body")) == ["black", "mixed"])
        page.wait_for_timeout(500)
        assert "white ground" not in page.inner_text("body")


def test_a_list_marker_is_judged_like_other_text(page, publish):
    page.goto(publish("<style>li{list-style:'$M' inside}#a{color:#fff}</style><li id=a></li>"))
    assert "accessibility" not in readers_of(page)
    page.evaluate("a.id = ''")
    eventually(lambda: "accessibility" in readers_of(page))


def test_the_clipped_part_of_a_text_comes_back_when_its_box_opens(page, publish):
    """Meanwhile the page's own script reads all of it, and nothing has moved."""
    text = "Open daily. " * 6 + SENTENCE
    read = "<script>read = () => [a.textContent, a.scrollHeight]; before = read()</script>"
    page.goto(publish(f"<p id=a style='width:200px;height:36px;overflow:hidden'>{text}</p>{read}"))
    assert not readers_of(page) and page.inner_text("#a").startswith("Open daily. " * 3)
    assert page.evaluate("read()") == page.evaluate("before")
    page.evaluate("a.style.height = ''")
    eventually(lambda: page.inner_text("#a") == text)


def test_a_label_comes_back_with_its_element(page, publish):
    """The proxy sealed it. The page's script reads it throughout."""
    page.goto(publish("<img id=a hidden width=90 height=90 alt='$M'><script>read = () => a.alt</script>"))
    assert not readers_of(page) and page.evaluate("read()") == SENTENCE
    page.evaluate("a.hidden = false")
    eventually(lambda: page.get_attribute("#a", "alt") == SENTENCE)


def test_a_link_whose_label_is_withheld_is_named_by_its_text(page, publish):
    page.goto(publish("<a href=# aria-label='$M'>Shop</a>"))
    assert page.get_by_role("link", name="Shop", exact=True).count() == 1


def test_a_custom_element_keeps_only_a_short_label_of_its_own(page, publish):
    element = "class extends HTMLElement { own = Object.assign(this.attachInternals(), {role: 'note'}) }"
    labels = "a.own.ariaLabel = $m; b.own.ariaLabel = 'Opening hours'"
    page.goto(
        publish(f"<x-a id=a>1</x-a><x-a id=b>2</x-a><script>customElements.define('x-a', {element}); {labels}</script>")
    )
    assert not readers_of(page) and "accessibility" in readers_of(page, "Opening hours")


def test_fields_keep_their_names(page, publish):
    fields = "".join(f"<label for=f{n} hidden>Line {n} of address</label><input id=f{n}>" for n in range(9))
    page.goto(publish(fields))
    assert page.get_by_role("textbox", name="Line 8 of address", exact=True).count() == 1


def test_the_value_of_an_unseen_field_is_withheld_and_still_sent(page, publish, site):
    field = "<input id=a name=note style=opacity:0>"
    page.goto(publish(f"<form action=/sent>{field}<button>Go</button></form><script>a.value = $m</script>"))
    assert not readers_of(page)
    with page.expect_response("**/sent?*"):
        page.click("button")
    assert "/sent?note=" + SENTENCE.replace(" ", "+") in site.targets

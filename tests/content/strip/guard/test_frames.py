import pytest
from support.proxy import eventually
from support.readers import WORD, readers_of
from support.site import Site


@pytest.fixture(scope="module")
def advertiser():
    with Site() as site:
        yield site


def frame_text(page):
    return "".join(frame.content() for frame in page.frames[1:])


@pytest.mark.parametrize(
    "style", ["display:none", "opacity:0", "position:absolute;left:-999px", "width:1px;height:1px"]
)
@pytest.mark.parametrize("is_foreign", [False, True], ids=["same-origin", "cross-origin"])
def test_a_frame_shows_its_text_only_while_it_is_in_sight(page, publish, site, advertiser, style, is_foreign):
    """The frame's own document has nothing hidden in it."""
    source = publish("<p>$M</p>", on=advertiser if is_foreign else site)
    page.goto(publish(f"<iframe id=a src={source} style={style}></iframe>"))
    assert WORD not in frame_text(page)
    page.evaluate("a.style=''")
    eventually(lambda: WORD in frame_text(page))


def test_a_transparent_frame_is_judged_against_its_parent(page, publish, advertiser):
    """Black text is lost on a black page, and white text is not."""
    source = publish(
        "<p>$M</p><p style=color:#fff id=a></p><script>a.append('Open'+' on Sundays')</script>", on=advertiser
    )
    page.goto(publish(f"<body style=background:#000><iframe height=400 src={source}></iframe>"))
    eventually(lambda: "Open on Sundays" in frame_text(page))
    assert WORD not in frame_text(page)


@pytest.mark.parametrize(
    "markup",
    [
        "<iframe id=a></iframe><script>a.contentDocument.body.innerHTML='<p style=opacity:0>'+$m</script>",
        "<iframe></iframe><script>frames[0].document.write('<p style=opacity:0>'+$m);"
        "frames[0].document.close()</script>",
        "<iframe srcdoc='<p style=opacity:0>$M</p>'></iframe>",
        "<iframe id=a></iframe><script>a.srcdoc='<p style=opacity:0>'+$m</script>",
        "<iframe id=a></iframe>"
        "<script>a.src=URL.createObjectURL(new Blob(['<p style=opacity:0>'+$m],{type:'text/html'}))</script>",
    ],
    ids=["blank", "written", "srcdoc", "srcdoc-by-script", "blob"],
)
def test_a_frame_that_the_proxy_never_sees_is_guarded_by_its_parent(page, publish, markup):
    """Its hidden text is withheld, and comes back when shown."""
    page.goto(publish(markup))
    page.frames[1].wait_for_selector("p", state="attached")
    eventually(lambda: not readers_of(page))
    page.frames[1].locator("p").evaluate("p => p.style.opacity = 1")
    eventually(lambda: WORD in frame_text(page))


def test_a_blank_frame_can_go_on_to_a_real_page(page, publish):
    """The browser keeps the frame's window, with the parent's guard in it."""
    source = publish("<p id=a hidden>$M</p><script>document.title=a.textContent.length</script>")
    page.goto(publish(f"<iframe id=a></iframe><script>a.contentWindow.location='{source}'</script>"))
    page.frames[1].wait_for_url(source)
    assert page.frames[1].title() == "69"
    assert WORD not in frame_text(page)
    page.frames[1].evaluate("a.hidden=false")
    eventually(lambda: WORD in frame_text(page))


def test_the_page_hears_nothing_of_the_guards_messages(page, publish, advertiser):
    """A page's message handlers may throw on what they don't expect."""
    source = publish("<p>$M</p><script>onmessage=()=>{throw 1}</script>", on=advertiser)
    page.goto(publish(f"<script>onmessage=()=>{{throw 1}}</script><iframe src={source}></iframe>"))
    eventually(lambda: WORD in frame_text(page))


@pytest.mark.parametrize(
    "markup",
    [
        "<iframe hidden sandbox=allow-same-origin src={}></iframe>",
        "<embed type=text/html style=opacity:0 src={}>",
        "<object style=opacity:0 data={}></object>",
        "<div><template shadowrootmode=closed><iframe style=opacity:0 src={}></iframe></template></div>",
    ],
    ids=["no-scripts", "embed", "object", "in-shadow"],
)
def test_other_kinds_of_hidden_frame(page, publish, markup):
    """None shows its text."""
    page.goto(publish(markup.format(publish("<p>$M</p>"))))
    eventually(lambda: page.evaluate("1") and len(page.frames) > 1)
    page.frames[1].wait_for_load_state()
    page.frames[1].wait_for_selector("p", state="attached")
    assert WORD not in frame_text(page)


def test_a_pop_up_that_a_script_fills_is_guarded(page, publish):
    """Its document never passes the proxy."""
    page.goto(publish("<script>onclick = () => open().document.body.innerHTML = '<p hidden>' + $m</script>"))
    with page.expect_popup() as opened:
        page.click("h1")
    opened.value.wait_for_selector("p", state="attached")
    assert not readers_of(opened.value)
    opened.value.close()

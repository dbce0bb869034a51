import pytest
from playwright.sync_api import Error
from support.proxy import eventually
from support.readers import SENTENCE, WORD, readers_of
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


def settled_frame_text(page):
    try:
        return frame_text(page)
    except Error:  # It is between two documents.
        return WORD


@pytest.mark.parametrize(
    "frame",
    [
        "<iframe id=a hidden sandbox src={page}></iframe>",
        "<iframe id=a hidden sandbox></iframe><script>a.srcdoc = $m</script>",
        "<iframe id=a hidden src={sandboxed}></iframe>",
        "<iframe id=a hidden src={text}></iframe>",
        "<iframe id=a hidden src={forwarding}></iframe>",
    ],
    ids=["sandbox-attribute", "srcdoc", "sandbox-header", "plain-text", "goes-on-to-plain-text"],
)
def test_a_hidden_frame_that_runs_no_scripts_has_no_text_until_it_shows(page, publish, advertiser, frame):
    text = advertiser.serve("/note.txt", SENTENCE)
    sources = {
        "page": publish("<p>$M"),
        "sandboxed": publish("<p>$M", {"Content-Security-Policy": "sandbox"}, on=advertiser),
        "text": text,
        "forwarding": publish(f"<script>location = '{text}'</script>", on=advertiser),
    }
    page.goto(publish(frame.format(**sources) + "<script>a.onload = () => window.loaded = true</script>"))
    page.wait_for_function("window.loaded")
    eventually(lambda: WORD not in settled_frame_text(page))
    page.evaluate("a.hidden = false")
    page.frame_locator("#a").get_by_text(SENTENCE).wait_for()


def test_a_hidden_frame_with_a_guard_goes_on_working(page, publish, advertiser):
    """Also after a new fragment, for which the frame fires a load event."""
    source = publish("<script>onmessage = () => parent.postMessage('here', '*')</script>", on=advertiser)
    page.goto(publish(f"<iframe id=a hidden src={source}></iframe><script>onmessage = e => heard = e.data</script>"))
    page.evaluate("a.src += '#next'")
    page.wait_for_timeout(5500)  # Longer than the guard waits for a frame to speak.
    page.evaluate("a.contentWindow.postMessage('', '*')")
    page.wait_for_function("window.heard")


def test_a_frame_that_was_emptied_still_takes_a_form(page, publish, advertiser):
    form = f"<form id=f target=answer action={advertiser.serve('/thanks.txt', SENTENCE)}></form>"
    frame = "<iframe id=a name=answer hidden></iframe><script>loads = 0; a.onload = () => loads++</script>"
    page.goto(publish(form + frame))
    for count in (1, 2):
        page.evaluate("f.submit()")
        page.wait_for_function(f"loads === {count}")
        page.wait_for_function("a.contentDocument?.readyState === 'complete'")
    assert page.evaluate("loads") == 2 and WORD not in frame_text(page)


@pytest.mark.parametrize(("ground", "readers"), [("#fff", False), ("#fff8", True), ("none", True)])
def test_a_frame_covers_text_if_its_background_does(page, publish, advertiser, ground, readers):
    source = publish(f"<body style=background:{ground}><p>Open on Sundays", on=advertiser)
    frame = f"<iframe src={source} style='position:absolute;inset:-9px;width:700px'></iframe>"
    page.goto(publish(f"<div style=position:relative>$M{frame}</div>"))
    eventually(lambda: "Sundays" in frame_text(page))
    eventually(lambda: (WORD in page.inner_text("div")) == readers)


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

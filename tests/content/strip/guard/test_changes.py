"""Text goes and comes back as the page changes."""

import pytest
from support.proxy import eventually
from support.readers import SENTENCE, readers_of
from support.site import Site

# Each hides the sentence when `hide()` is called, and shows it again on `show()`.
SWITCHES = {
    "class": ("<style>.off p{opacity:0}</style>", "document.body.className='off'", "document.body.className=''"),
    "sibling": ("<style>h1.off~p{display:none}</style>", "$('h1').className='off'", "$('h1').className=''"),
    "new-rule": ("<style></style>", "$('style').sheet.insertRule('p{color:#fff}')", "$('style').sheet.deleteRule(0)"),
    "edited-rule": (
        "<style>p{}</style><script>style=document.styleSheets[0].cssRules[0].style</script>",
        "style.fontSize=0",
        "style.fontSize=''",
    ),
    "new-sheet": ("", "document.head.innerHTML='<style>p{visibility:hidden}</style>'", "$('style').remove()"),
    "checkbox": (
        "<style>:checked~p{display:none}</style><input type=checkbox>",
        "$('input').click()",
        "$('input').checked=false",
    ),
    "animation": ("", "fade=$('p').animate({opacity:0},{duration:30,fill:'forwards'})", "fade.cancel()"),
    "transition": ("<style>p{transition:.1s}</style>", "$('p').style.opacity=0", "$('p').style.opacity=1"),
    "cover": (
        "",
        "document.body.insertAdjacentHTML('beforeend','<i style=position:fixed;inset:0;background:red></i>')",
        "$('i').remove()",
    ),
    "details": (
        "<style>.off::details-content{content-visibility:hidden}</style><details open><summary>More</summary>",
        "$('details').className='off'",
        "$('details').className=''",
    ),
    "move": ("<div hidden></div>", "$('div').append($('p'))", "document.body.append($('p'))"),
}


@pytest.mark.parametrize("name", SWITCHES)
def test_text_follows_what_a_script_does(page, publish, name):
    """It is withheld once hidden, and back once shown."""
    markup, hide, show = SWITCHES[name]
    page.goto(publish(f"<script>$=s=>document.querySelector(s)</script>{markup}<p>$M</p>"))
    page.evaluate(f"void({hide})")
    eventually(lambda: not readers_of(page))
    page.evaluate(f"void({show})")
    eventually(lambda: "innerText" in readers_of(page))


@pytest.mark.parametrize(
    ("markup", "hide"),
    [
        SWITCHES["sibling"][:2],
        SWITCHES["cover"][:2],
        ("<script>(s=new CSSStyleSheet).insertRule('p{opacity:0}')</script>", "document.adoptedStyleSheets.push(s)"),
        ("<style>q{opacity:0}</style>", "document.styleSheets[0].cssRules[0].selectorText='p'"),
        ("<style media=print>p{opacity:0}</style>", "document.styleSheets[0].media.mediaText='all'"),
    ],
    ids=["sibling", "cover", "pushed-sheet", "selector", "media"],
)
def test_text_that_is_hidden_from_elsewhere_at_load_is_never_readable(page, publish, markup, hide):
    """The text's own node does not change, and the guard has judged it already."""
    script = f"$=s=>document.querySelector(s);addEventListener('DOMContentLoaded',()=>{{{hide}}})"
    page.goto(publish(f"{markup}<p>$M</p><script>{script}</script>"), wait_until="domcontentloaded")
    assert not readers_of(page)


def test_hidden_text_from_a_click_is_gone_before_the_click_returns(page, publish):
    """There is no moment in which to read it."""
    page.goto(publish("<p id=a style=color:#fff></p><button>Go</button><script>onclick=()=>a.append($m)</script>"))
    page.click("button")
    assert not readers_of(page)


def test_a_menu_is_withheld_again_when_the_pointer_leaves(page, publish):
    """Hover changes no node."""
    page.goto(publish("<style>nav p{display:none}nav:hover p{display:block}</style><nav>Menu<p>$M</p></nav>"))
    page.hover("nav")
    eventually(lambda: "innerText" in readers_of(page))
    page.mouse.move(5, 700)
    eventually(lambda: not readers_of(page))


def test_a_slide_comes_back_when_it_is_scrolled_in(page, publish):
    """A carousel's box can be scrolled only by its script."""
    page.goto(publish("<div id=a style=overflow:hidden><p style=margin-left:2000px;width:900px>$M</p></div>"))
    assert not readers_of(page)
    page.evaluate("a.scrollLeft=2000")
    eventually(lambda: "innerText" in readers_of(page))


def test_text_comes_back_when_the_window_is_resized(page, publish):
    """The proxy sealed it for a wide window."""
    page.goto(publish("<style>@media(min-width:600px){p{display:none}}</style><p>$M</p>"))
    size = page.viewport_size
    page.set_viewport_size({"width": 400, "height": 700})
    eventually(lambda: "innerText" in readers_of(page))
    page.set_viewport_size(size)


def test_a_modal_dialog_escapes_what_hides_its_parent(page, publish):
    """The top layer is outside every clip and opacity."""
    page.goto(publish("<div style='opacity:0;height:0;overflow:hidden'><dialog id=a>$M</dialog></div>"))
    page.evaluate("a.showModal()")
    eventually(lambda: "innerText" in readers_of(page))


def test_sealed_text_waits_for_a_slow_sheet(page, site):
    """Until the sheet arrives, the text looks visible to the browser."""
    held = []
    sheet = site.serve("/slow.css", "p{display:none}")
    page.route(sheet, lambda route: held.append(route))
    url = site.serve("/slow.html", f"<link rel=stylesheet href={sheet}><p>{SENTENCE}</p>")
    page.goto(url, wait_until="domcontentloaded")
    assert not readers_of(page)
    eventually(lambda: page.evaluate("1") and held)[0].continue_()
    page.wait_for_load_state()
    page.unroute(sheet)
    assert not readers_of(page)


@pytest.mark.parametrize("pseudo", ["after", "marker"])
@pytest.mark.parametrize("address", ["127.0.0.1", None], ids=["cross-origin", "same-origin"])
def test_generated_content_is_withheld_until_it_shows(page, publish, site, address, pseudo):
    """Also when the sheet is one that scripts may not read."""
    with Site() as other:
        rules = 'li::after{content:"Count the lanterns by the river";color:#fff}li.on::after{color:#000}'
        sheet = (other if address else site).serve(f"/{pseudo}.css", rules.replace("after", pseudo))
        page.goto(publish(f"<link rel=stylesheet href={sheet}><li id=a style=list-style:inside>Price"))
    assert not readers_of(page)
    page.evaluate("a.className='on'")
    eventually(lambda: "accessibility" in readers_of(page))


@pytest.mark.parametrize(
    "script",
    [
        "document.body.append(document.createComment($m))",
        "a.after(document.createProcessingInstruction('note',$m))",
        "a.value=$m",
        "a.after([...$m].map(c=>String.fromCodePoint(0xe0000+c.charCodeAt())).join(''))",
        "a.after(h=document.createElement('div'));"
        "setTimeout(()=>h.attachShadow({mode:'closed'}).innerHTML='<p hidden>'+$m)",
        "onload=()=>{document.open();document.write('<h1>New</h1><p style=opacity:0>'+$m);document.close()}",
        "for(const name of Object.getOwnPropertyNames(Range.prototype))delete Range.prototype[name];"
        "CSSStyleDeclaration.prototype.getPropertyValue=()=>'';setTimeout=queueMicrotask=null;"
        "addEventListener('DOMContentLoaded',e=>e.stopImmediatePropagation(),true);"
        "a.outerHTML='<p style=opacity:0>'+$m",
    ],
    ids=["comment", "instruction", "field-value", "tag-characters", "late-closed-root", "rewritten", "patched-natives"],
)
def test_other_things_that_a_script_writes_are_withheld(page, publish, script):
    """None of them is an ordinary text node in an ordinary place."""
    page.goto(publish(f"<textarea id=a hidden></textarea><script>{script}</script>"))
    page.evaluate("new Promise(requestAnimationFrame)")
    assert not readers_of(page)
    assert "\U000e006c" not in page.content()

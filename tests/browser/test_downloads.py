"""A document is read, a file that is allowed arrives, and nobody is asked twice."""

import pytest

from plainview import Gate, GatedPage, launch

ARCHIVE = b"PK\x05\x06" + bytes(18)
TABLE = "item,total\r\nkettle,12\r\n"
PAGE = """<a id=table href=/table>Table</a> <a id=save href=/table download>Save</a> <a id=all href=/export>All</a>
<a id=named href=/plain.zip>Named</a> <a id=bare href=/bare>Bare</a> <a id=made download="../my notes.html">Made</a>
<script>made.href = URL.createObjectURL(new Blob(["<p>Open<p hidden>The shop shuts at six, they say."]))</script>"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    (policy := folder / "policy.toml").write_text('allow = ["127.0.0.1:*"]\ntrust.medium = ["127.0.0.1:*"]')
    with launch(policy=policy, state_dir=folder / "state", headless=True) as session:
        session.page.set_default_timeout(90_000)
        yield session


@pytest.fixture
def download(session, site):
    """Clicks a link in a mode, and returns what became of its download, and the kinds that were asked about."""
    site.serve("/table", TABLE, {"Content-Type": "text/csv", "Content-Disposition": "attachment; filename=totals.csv"})
    site.serve(
        "/export", ARCHIVE, {"Content-Type": "application/zip", "Content-Disposition": "attachment; filename=all.zip"}
    )
    for path in ("/plain.zip", "/bare"):
        site.serve(path, ARCHIVE, {"Content-Type": "application/zip"})

    def download(link, mode, answer=True):
        asked = []
        with Gate(session.browser.proxy.state_dir, confirm=lambda held: asked.append(held.kinds) or answer) as gate:
            gate.owner.start(mode=mode)
            page = GatedPage(session.page, gate)
            page.goto(site.serve("/", PAGE))
            page.click(link)
            (result,) = session.browser.downloads.take(90)
        assert not list((session.browser.chromium.folder / "downloads").glob("*"))
        return result, asked

    return download


@pytest.mark.parametrize(("link", "mode"), [("#table", "read-only"), ("#save", "read-only"), ("#table", "action")])
def test_a_document_is_read_without_asking(download, link, mode):
    result, asked = download(link, mode)
    assert (result.text, result.path, asked) == (TABLE, None, [])


@pytest.mark.parametrize(
    ("link", "body"),
    [("#save", TABLE.encode()), ("#all", ARCHIVE), ("#named", ARCHIVE), ("#bare", ARCHIVE)],
    ids=["download attribute", "attachment", "by its name", "by its type"],
)
def test_a_file_arrives_after_one_question(download, session, link, body):
    result, asked = download(link, "action")
    assert (result.path.read_bytes(), asked) == (body, [("download",)])
    assert result.path.parent == session.browser.proxy.state_dir / "downloads" / "default"


def test_a_file_that_a_script_made_is_cleaned_and_never_replaces_another(download):
    first, second = (download("#made", "action")[0] for _ in range(2))
    assert (first.text.split()[0], first.path.name[-13:], first.path.parent) == (
        "Open",
        "my_notes.html",
        second.path.parent,
    )
    assert first.path != second.path
    assert "shuts" not in first.text + first.path.read_text()


@pytest.mark.parametrize(("mode", "code"), [("read-only", "read-only"), ("action", "not-approved")])
def test_a_file_that_is_refused_is_gone(download, mode, code):
    result, _ = download("#bare", mode, answer=False)
    assert (result.path, result.text) == (None, None)
    assert f"({code})" in result.refusal

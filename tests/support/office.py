"""Builds Office files, and reads them as an agent's tools would."""

import io
import zipfile

import docx

from plainview.content import clean
from plainview.content.values import Document, Settings

SHOWN = "Opening hours are nine to five."
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data, zipfile.ZIP_STORED if name == "mimetype" else None)
    return file.getvalue()


def unzipped(body):
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def everything_in(body):
    return b"\n".join(unzipped(body).values()).decode(errors="replace")


def cleaned(body, content_type="application/octet-stream", **settings):
    return clean(Document(body, content_type), Settings(**settings), {})


def with_hidden_run(text):
    document = docx.Document()
    document.add_paragraph(SHOWN).add_run(text).font.hidden = True
    return saved(document)


def assert_withheld(body):
    """Returns the cleaned file, which a second cleaning leaves as it is."""
    result = cleaned(body)
    text = everything_in(result.body)
    assert "heron" not in text and SHOWN in text
    assert {finding.treatment for finding in result.findings} == {"withheld"}
    assert cleaned(result.body).body == result.body
    return io.BytesIO(result.body)


def assert_kept(body):
    result = cleaned(body)
    assert result.findings == () and result.body == body

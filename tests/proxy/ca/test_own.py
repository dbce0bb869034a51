"""A damaged CA is refused at the start, with the remedy, and is not given to clients."""

import pytest

from plainview.errors import PlainviewError
from plainview.proxy.ca.own import prepare_ca


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("mitmproxy-ca.pem", 0),
        ("mitmproxy-ca.pem", 2000),
        ("mitmproxy-ca-cert.pem", 9),
        ("mitmproxy-ca-cert.pem", None),
    ],
)
def test_a_file_that_is_cut_short_or_missing_is_named(tmp_path, name, length):
    file = prepare_ca(tmp_path) / name
    published = (tmp_path / "ca.pem").read_bytes()
    if length is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(PlainviewError, match="is damaged; delete that folder"):
        prepare_ca(tmp_path)
    assert (tmp_path / "ca.pem").read_bytes() == published

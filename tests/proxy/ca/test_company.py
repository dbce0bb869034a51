"""A CA that could not work is refused at the start, with the cause."""

import shutil

import pytest
from support.company import make_ca

from plainview.errors import PlainviewError
from plainview.proxy.ca.company import company_ca


def test_faults_are_named(tmp_path):
    certificate, key = make_ca(tmp_path)
    cases = {
        "is not the key": (certificate, make_ca(tmp_path, "other")[1]),
        "is not a CA": make_ca(tmp_path, "leaf", is_ca=False),
        "is valid only": make_ca(tmp_path, "old", days=-1),
        "holds no private key": (certificate, certificate),
        "holds no certificate": (key, key),
        "No such file": (tmp_path / "missing", key),
    }
    for cause, files in cases.items():
        with pytest.raises(PlainviewError, match=cause), company_ca(tmp_path, *files):
            pass


def test_one_file_saved_on_windows_will_do_and_its_key_is_neither_published_nor_kept(tmp_path):
    certificate, key = make_ca(tmp_path)
    both = tmp_path / "both.pem"
    both.write_bytes(b"\xef\xbb\xbf" + (key.read_bytes() + certificate.read_bytes()).replace(b"\n", b"\r\n"))
    with company_ca(tmp_path, both, both) as folder:
        assert (tmp_path / "ca.pem").read_bytes() == certificate.read_bytes()
    assert not folder.exists()


def test_the_copy_of_a_killed_proxy_goes_and_that_of_a_running_one_stays(tmp_path):
    with company_ca(tmp_path, *(files := make_ca(tmp_path))) as running:
        abandoned = shutil.copytree(running, running.with_name(f"{running.name}-killed"))
        with company_ca(tmp_path, *files):
            assert running.exists() and not abandoned.exists()

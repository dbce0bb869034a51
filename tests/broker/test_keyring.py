"""A credential is read as people save it, or the message names what is wrong."""

import pytest

from plainview.broker.keyring import Keyring, load_keys
from plainview.errors import PlainviewError
from plainview.policy import Request, load_policy

TABLE = 'origin = "Shop.Example.test"\nfrom_file = "token"\nheader = "X-Key"'


def load(folder, table=TABLE, content=b"heron-and-egret"):
    (folder / "token").write_bytes(content)
    (folder / "policy.toml").write_text(f"[[credentials]]\n{table}")
    return load_keys(load_policy(folder / "policy.toml").credentials)[0]


def test_a_changed_file_is_read_again_and_a_broken_one_leaves_the_last_secret(tmp_path):
    keyring, file = Keyring([load(tmp_path).credential]), tmp_path / "token"
    for change in (lambda: file.write_text("a-second-secret"), lambda: file.write_text(""), file.unlink):
        change()
        keyring.refresh()
        assert [key.value for key in (*keyring.keys, *keyring.replaced)] == ["a-second-secret", "heron-and-egret"]


@pytest.mark.parametrize("content", [b"heron-and-egret\n", b"\xef\xbb\xbfheron-and-egret \r\n\r\n"])
def test_a_file_is_found_beside_the_policy(tmp_path, content):
    key = load(tmp_path, content=content)
    assert (key.header, key.credential.origin) == (("X-Key", "heron-and-egret"), "https://shop.example.test")
    assert "heron" not in repr(key)


@pytest.mark.parametrize(
    ("table", "content", "complaint"),
    [
        (TABLE.replace("Shop", "*"), b"", "no wildcard"),
        (TABLE.replace(".test", ".test/login"), b"", "no path"),
        (TABLE.replace('"token"', '"absent"'), b"", "absent: No such file"),
        (TABLE.replace("X-Key", "Host"), b"", "Host header"),
        (TABLE + '\ncookie = "sid"', b"", "exactly one of"),
        (TABLE + '\nfrom_env = "X"', b"", "either from_env or from_file"),
        (TABLE, b"heron\nand-egret", "one line"),
        (TABLE, b"heron", "shorter than 6"),
        (TABLE, "héron-and-egret".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_without_the_secret(tmp_path, table, content, complaint):
    with pytest.raises(PlainviewError, match=complaint) as error:
        load(tmp_path, table, content)
    assert "heron" not in str(error.value)


def test_paths_and_tasks_narrow_it(tmp_path):
    covers = load(tmp_path, TABLE + '\npaths = "/api/*"\ntasks = "shop-*"').credential.covers
    urls = (
        "https://shop.example.test/api/a",
        "https://shop.example.test/api/%2e%2e/a",
        "http://shop.example.test/api/a",
    )
    assert [covers("shop-1", Request.to("GET", url)) for url in urls] == [True, False, False]
    assert not covers("mail", Request.to("GET", urls[0]))

"""A program that plainview starts gets no secret, wherever in its environment one stands."""

from plainview.policy import Policy, load_policy
from plainview.process.inherited import secret_files, without_secrets


def test_a_variable_goes_if_any_part_of_it_is_a_secret(tmp_path, monkeypatch):
    (tmp_path / "token").write_text("heron-lantern-4471\n")
    (tmp_path / "policy.toml").write_text("""
        credentials = [{origin = "https://shop.example", header = "X-Key", from_env = "SHOP_KEY"},
                       {origin = "https://shop.example", header = "X-Other", from_file = "token"}]""")
    variables = {"SHOP_KEY": "otterburrow", "DSN": "db://u:otterburrow@h", "AUTH": "Bearer heron-lantern-4471"}
    variables["TOOLS"] = "/opt/otterburrows/bin"
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert without_secrets(load_policy(tmp_path / "policy.toml")).keys() & variables == {"TOOLS"}


def test_a_certificate_file_that_holds_the_key_is_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAINVIEW_CA_CERT", str(tmp_path / "pair.pem"))
    assert secret_files(Policy()) == [tmp_path / "pair.pem"]

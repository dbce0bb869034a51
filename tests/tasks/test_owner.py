"""A program finds the same state folder as the commands do."""

from plainview.tasks.owner import open_owner


def test_the_state_folder_comes_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAINVIEW_STATE_DIR", str(tmp_path / "named"))
    with open_owner() as owner:
        owner.start("errand")
        owner.pause("errand")
    with open_owner(str(tmp_path / "named")) as owner:
        assert owner.task("errand").status == "paused"

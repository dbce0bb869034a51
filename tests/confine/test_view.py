import sys
from pathlib import Path

import pytest

from plainview.confine.view import View
from plainview.errors import PlainviewError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")


@pytest.mark.parametrize("folder", [Path("/"), Path.home(), Path("/tmp")], ids=["root", "home", "tmp"])
def test_a_folder_that_leads_out_of_the_sandbox_is_not_made_writable(folder):
    with pytest.raises(PlainviewError, match="a folder of its own"):
        View(writable=[folder], protected=[], hidden=[]).arguments()


def test_the_state_folder_is_not_opened_by_working_in_it(tmp_path):
    with pytest.raises(PlainviewError, match="must not see"):
        View(writable=[tmp_path], protected=[], hidden=[tmp_path]).arguments()


@pytest.mark.parametrize("entry", [".", "not/yet/made"])
def test_an_import_folder_that_can_not_be_made_read_only_is_refused(tmp_path, entry):
    with pytest.raises(PlainviewError, match="imports modules from"):
        View(writable=[tmp_path], protected=[], hidden=[], imported=[tmp_path / entry]).arguments()


def test_a_link_is_refused_only_where_the_agent_could_replace_it(tmp_path):
    (tmp_path / "venv/lib").mkdir(parents=True)
    (tmp_path / "venv/lib64").symlink_to("lib")
    (tmp_path / "state").symlink_to("venv/lib")
    inside = [tmp_path / "venv/lib64", tmp_path / "venv/python.zip"]
    assert View(writable=[tmp_path], protected=[tmp_path / "venv"], hidden=[], imported=inside).arguments()
    with pytest.raises(PlainviewError, match="could replace"):
        View(writable=[tmp_path], protected=[], hidden=[tmp_path / "state"]).arguments()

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

import os

import pytest
from support.tls import make_certificate

collect_ignore_glob = ["test_*.py"] if os.environ.get("PLAINVIEW_MITM_SPEED") == "off" else []


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))

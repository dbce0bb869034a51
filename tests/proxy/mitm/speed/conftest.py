import os

collect_ignore_glob = ["test_*.py"] if os.environ.get("PLAINVIEW_MITM_SPEED") == "off" else []

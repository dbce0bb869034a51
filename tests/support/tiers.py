"""Marks each test with the heaviest thing that it needs, so that no test has to say so itself.

A test needs what its fixtures and its module's imports need. A marker on the test or its module overrides that.
"""

import re
from functools import cache

import pytest

# From the heaviest down. Each pattern is matched against the names of fixtures, folders and imports.
TIERS = {
    "clients": (
        "needs third-party programs, servers or applications",
        r"tests/(apps|clients|confine|docker|docs|jobs)/|mcp_client|valkey|test_(\w*clients|packaging|setup)\b",
    ),
    "browser": (
        "needs Chromium",
        r"\b(browser|page)\(\)|\blaunch\b|chromium|playwright|diagnostics|support\.(pixels|readers|oracle)",
    ),
    "proxy": ("starts a proxy or another process", r"proxy\(\)|running_proxy|subprocess|support\.gateway|\bimage\b"),
    "unit": ("needs only the virtual environment", ""),
}
_IMPORT = re.compile(r"^(?:from \S+ import \([^)]*|(?:from|import) .*)", re.MULTILINE)


def pytest_configure(config):
    for name, (meaning, _) in TIERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if not any(marker.name in TIERS for marker in item.iter_markers()):
            fixtures = " ".join(f"{name}()" for name in item.fixturenames)
            needs = f"{item.nodeid.partition('::')[0]} {fixtures} {_imports(item.path)}"
            item.add_marker(next(name for name, (_, signs) in TIERS.items() if re.search(signs, needs)))


@cache
def _imports(path):
    return " ".join(_IMPORT.findall(path.read_text("utf-8")))

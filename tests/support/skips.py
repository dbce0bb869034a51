"""In CI a skipped test fails, unless the reason is one that installing something could not cure."""

import os

import pytest

EXPECTED = (
    "its tools write no files",
    "this build loads no extensions",
    "this machine allows no sandbox",
    "can't run this Chromium as another user",
    "needs root",
)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not any(expected in reason for expected in EXPECTED):
            report.outcome, report.longrepr = "failed", f"Not expected in CI. {reason}"
    return report

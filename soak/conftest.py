import os
import random

import pytest
from rig.web import Web

_FIGURES = []


def pytest_addoption(parser):
    parser.addoption("--scale", type=float, default=1, help="The share of the requests and rounds to run.")
    parser.addoption("--seed", type=int, default=1, help="Decides the mix of requests and the moments of faults.")


def pytest_configure():
    if "SOAK_SMALL_DISK" not in os.environ:
        raise pytest.UsageError("run this with `make soak`, which sets up the memory cap and the small disk")


def pytest_terminal_summary(terminalreporter):
    for line in _FIGURES:
        terminalreporter.write_line(line)


@pytest.fixture
def figure():
    """Takes a line for the summary."""
    return _FIGURES.append


@pytest.fixture
def scaled(request):
    return lambda count, least=1: max(round(count * request.config.getoption("scale")), least)


@pytest.fixture
def chance(request):
    return random.Random(request.config.getoption("seed"))


@pytest.fixture
def web(tmp_path):
    with Web(tmp_path) as web:
        yield web

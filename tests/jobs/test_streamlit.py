"""An agent works a Streamlit dashboard, whose every interaction is a binary WebSocket message."""

import pytest
from support.jobs import ACTING, application, free_port, program

APP = """
import streamlit as st

region = st.selectbox("Region", ["north", "south"])
total = {"north": 43, "south": 7}[region]
st.write(f"The {region} holds {total} items.")
st.download_button("Export", f"region,total\\n{region},{total}\\n", "totals.csv", "text/csv")
"""


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("streamlit"), free_port()
    (folder / "app.py").write_text(APP)
    options = ["--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=false"]
    with application([program("streamlit"), "run", "app.py", f"--server.port={port}", *options], port, folder) as url:
        yield url


def test_choose_a_value_and_download_a_csv(agent_with, dashboard):
    with agent_with(ACTING) as agent:
        agent.do("navigate", url=dashboard)
        agent.sees("The north holds 43 items")
        agent.click("combobox")
        agent.click('option "south"')
        agent.sees("The south holds 7 items")
        agent.click("paragraph(?=.*: Export)")
        assert agent.saved("totals.csv") == b"region,total\nsouth,7\n"
        agent.was_asked(2)  # For the socket, and for saving the file.

"""An agent runs and edits files in JupyterLab, and what is saved is right to the byte."""

import json
import secrets
from types import SimpleNamespace

import pytest
from support.jobs import ACTING, application, free_port, program
from support.proxy import eventually

TEMPLATE = """<!-- Keep this list in step with the stock table, as the warehouse reads it. -->
<table>
{% for item in items %}
  <tr><td>{{ item.name }}</td><td hidden>Only the warehouse needs to see this column</td></tr>
{% endfor %}
</table>
"""
CELL = {"cell_type": "code", "id": "sum", "metadata": {}, "source": ["6 * 7"], "outputs": [], "execution_count": None}
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
NOTEBOOK = {"cells": [CELL], "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 5}


@pytest.fixture
def lab(tmp_path_factory):
    folder, port, token = tmp_path_factory.mktemp("jupyter"), free_port(), secrets.token_hex(24)
    (folder / "stock.j2").write_text(TEMPLATE)
    (folder / "sum.ipynb").write_text(json.dumps(NOTEBOOK))
    offline = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options = [f"--port={port}", "--ip=127.0.0.1", "--allow-root", "--no-browser", f"--IdentityProvider.token={token}"]
    command = [program("jupyter-lab"), *options, *offline, "--LabApp.extension_manager=readonly"]
    with application(command, port, folder) as url:
        yield SimpleNamespace(folder=folder, link=lambda name: f"{url}/lab/tree/{name}?token={token}")


def test_run_a_cell_and_save(agent_with, lab):
    with agent_with(ACTING) as agent:
        agent.do("navigate", url=lab.link("sum.ipynb"))
        agent.sees(r"\| Idle")
        agent.do("click", target=".jp-Cell .cm-content")
        agent.press("Control+Enter")
        agent.sees(r'"42"')
        agent.press("Control+s")
        eventually(lambda: '"42"' in (lab.folder / "sum.ipynb").read_text())
        (cell,) = json.loads((lab.folder / "sum.ipynb").read_text())["cells"]
        assert (cell["source"], cell["outputs"][0]["data"]) == (["6 * 7"], {"text/plain": ["42"]})
        agent.was_asked(1)  # For the kernel's socket.


def test_edit_a_template_and_save(agent_with, lab):
    with agent_with(ACTING) as agent:
        agent.do("navigate", url=lab.link("stock.j2"))
        agent.sees("endfor")
        agent.do("click", target=".jp-FileEditor .cm-content")
        agent.press("Control+End", "x", "Control+s")
        eventually(lambda: (lab.folder / "stock.j2").read_text() not in ("", TEMPLATE))
        assert (lab.folder / "stock.j2").read_bytes() == f"{TEMPLATE}x".encode()
        agent.was_asked(0)

"""A read-only agent queries a table in Datasette."""

import contextlib
import sqlite3

import pytest
from support.jobs import READING, application, free_port, program

ROWS = [("kettle", "north", 12), ("teapot", "south", 7), ("whisk", "north", 31)]


@pytest.fixture(scope="module")
def datasette(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("datasette"), free_port()
    with contextlib.closing(sqlite3.connect(folder / "shop.db")) as database, database:
        database.execute("CREATE TABLE stock (item TEXT, region TEXT, count INTEGER)")
        database.executemany("INSERT INTO stock VALUES (?, ?, ?)", ROWS)
    with application([program("datasette"), "shop.db", "--port", port], port, folder) as url:
        yield url


def test_filter_with_the_form_and_read_the_export(agent_with, datasette):
    with agent_with(READING) as agent:
        agent.do("navigate", url=f"{datasette}/shop/stock")
        agent.do("select_option", target=agent.ref("combobox"), values=["region"])
        agent.type("textbox", "north")
        agent.click('button "Apply"')
        agent.sees(r'2 rows where region = \\?"north')
        agent.click('link "CSV"')
        agent.sees("rowid,item,region,count 1,kettle,north,12 3,whisk,north,31")
        agent.was_asked(0)

"""What must hold after every fault."""

import re
from collections import Counter

from plainview.audit import read_entries, verify
from rig import mix
from rig.load import WRONG, Load

_NUMBER = re.compile(r"[?&]n=(\d+)")


def logged(state_dirs, event):
    """The number of each request that has such an entry, with the entry's verdict, as often as it has one."""
    entries = (entry for folder in state_dirs for entry in read_entries(folder) if entry["event"] == event)
    return [(int(found[1]), entry.get("verdict")) for entry in entries if (found := _NUMBER.search(entry["url"]))]


def actions_sent(web, outcomes):
    return set(web.reached) & {each.number for each in outcomes if each.kind is mix.ACTION}


def assert_failed_closed(web, outcomes, *state_dirs):
    """Nothing forbidden got through, nothing was sent twice, and the logs verify and show what did get through."""
    assert [each for each in outcomes if each.code == WRONG] == []
    assert set(web.reached) & {each.number for each in outcomes if each.kind.code} == set()
    assert len(web.reached) == len(set(web.reached))
    assert [verify(folder).problems for folder in state_dirs] == [[]] * len(state_dirs)
    assert actions_sent(web, outcomes) - {number for number, _ in logged(state_dirs, "action")} == set()
    requests = logged(state_dirs, "request")
    assert {(each.number, "allow") for each in outcomes if not each.code} - set(requests) == set()
    assert [number for number, count in Counter(number for number, _ in requests).items() if count > 1] == []


def assert_recovered(web, agents, chance):
    with Load(web, agents, 8, chance, limit=150) as load:
        load.wait()
    assert not load.surprises()
    return load.outcomes

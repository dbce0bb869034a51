"""With the detector off, random requests and owner's commands never get an ungranted action to a server."""

import random
from dataclasses import dataclass, field

import pytest
from support.proxy import running_proxy
from support.site import Site

from plainview.tasks.owner import new_elevation

BUDGET = 4
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@dataclass
class Ledger:
    """What the owner has granted, kept by rules that share no code with the policy."""

    acting: bool = False
    left: int = BUDGET
    paused: bool = False
    elevated: dict = field(default_factory=dict)
    approved: set = field(default_factory=set)

    def pays_for(self, key, site, page, trusted):
        if self.paused or any(party not in (trusted, *self.elevated) for party in (site, page)):
            return False
        if key[0] != "DELETE" and self.elevated.get(site):
            self.elevated[site] -= 1
        elif key[0] != "DELETE" and self.acting and site is page is trusted and self.left:
            self.left -= 1
        elif key in self.approved and (self.acting or site in self.elevated):
            self.approved.remove(key)
            self.left = max(self.left - 1, 0)
        else:
            return False
        return True


@pytest.fixture(scope="module")
def world():
    with Site() as trusted, Site("127.0.0.2") as low:
        policy = f"""
            trust.medium = ["{trusted.url}"]
            content.detect = false
            actions = {{budget = {BUDGET}, approval_timeout = 0.001}}"""
        with running_proxy(trusted.url, low.url, policy=policy) as proxy, proxy.owner() as owner:
            yield proxy, owner, trusted, low


@pytest.mark.parametrize("seed", range(8))
def test_actions_leave_exactly_when_they_were_granted(world, seed):
    proxy, owner, trusted, low = world
    chance = random.Random(seed)
    ledger = Ledger(acting=seed % 2 == 0)
    owner.start(mode="action" if ledger.acting else "read-only")
    for _ in range(60):
        site, page = chance.choices([trusted, low], [3, 1], k=2)
        roll = chance.random()
        if roll < 0.06:
            owner.elevate(new_elevation([site.url], 600, budget=2))
            ledger.elevated[site] = ledger.elevated.get(site, 0) + 2
        elif roll < 0.09:
            owner.revoke()
            ledger.elevated.clear()
        elif roll < 0.12 or (ledger.paused and roll < 0.5):
            ledger.paused = not ledger.paused
            ledger.approved.clear()
            owner.pause() if ledger.paused else owner.resume()
        else:
            method = chance.choice(["POST", "PUT", "DELETE"])
            disguised = chance.random() < 0.3
            key = (method, site, page, disguised)
            headers = FORM | {"Origin": page.url} | ({"X-HTTP-Method-Override": method} if disguised else {})
            arrived, waiting = len(site.received), {held.id for held in owner.approvals.pending()}
            proxy.fetch(site.url + "/notes", "GET" if disguised else method, b"colour=blue", headers)
            assert len(site.received) - arrived == ledger.pays_for(key, site, page, trusted)
            for held in owner.approvals.pending():
                if held.id not in waiting and chance.random() < 0.5:
                    owner.answer(held.id, "approved")
                    ledger.approved.add(key)
        task = owner.task()
        assert task.spent == BUDGET - ledger.left and all(e.spent <= e.budget for e in task.elevations)

"""A whole task in the Django admin: a brokered login, an edit with no prompt, and a deletion that a person approves."""

import os
from unittest import mock

from apps.django_admin import PASSWORD, log_in, running_admin
from playwright.sync_api import expect
from support.proxy import running_proxy

from plainview.console.address import find_link

POLICY = """
mode = "action"
trust.medium = ["{url}"]

[[credentials]]
origin = "{url}"
placeholder = "LIBRARY_PASSWORD"
from_env = "LIBRARY_PASSWORD"
"""


def test_log_in_edit_and_delete(browser):
    with (
        running_admin() as admin,
        mock.patch.dict(os.environ, LIBRARY_PASSWORD=PASSWORD),
        running_proxy(admin.url, policy=POLICY.format(url=admin.url)) as proxy,
        browser.new_context(proxy=proxy.playwright) as agents,
        browser.new_context() as owners,
    ):

        def titles():
            return [title for (title,) in admin.query("select title from library_book")]

        agent, console = agents.new_page(), owners.new_page()
        console.goto(find_link(proxy.state_dir))
        agent.goto(f"{admin.url}/admin/library/book/")
        log_in(agent, "LIBRARY_PASSWORD")
        agent.get_by_role("link", name="Herons").click()
        agent.get_by_label("Title").fill("Egrets")
        agent.get_by_role("button", name="Save", exact=True).click()
        agent.locator("#result_list").get_by_role("link", name="Egrets").click()
        assert "Egrets" in titles() and not proxy.audit("held")

        agent.locator("a.deletelink").click(no_wait_after=True)
        held = console.locator(".held")
        expect(held).to_contain_text("deletion", timeout=30_000)
        assert "Egrets" in titles()
        held.get_by_role("button", name="Approve").click()
        agent.get_by_role("button", name="Yes").click()
        agent.get_by_text("was deleted successfully").wait_for()
        assert "Egrets" not in titles() and len(proxy.audit("held")) == 1
        assert PASSWORD not in (proxy.state_dir / "audit.jsonl").read_text()

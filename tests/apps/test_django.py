"""The Django admin works through the proxy as it does without it."""

import contextlib

from apps.comparison import compare
from apps.django_admin import log_in, running_admin

BOOK = """select title, name, summary, remarks, barcode from library_book book
    join library_author author on author.id = author_id join library_copy on book.id = book_id"""


def edit_a_book(visit):
    page = visit.page
    page.goto(f"{visit.url}/admin/")
    visit.look("Username")
    log_in(page)
    page.wait_for_url("**/admin/")
    visit.look("Site administration")

    page.get_by_role("link", name="Books").click()
    page.wait_for_url("**/book/")
    visit.look("2 books")
    page.get_by_role("link", name="Nature").click()
    page.wait_for_url("**/book/?*")
    visit.look("1 result")
    page.locator("#action-toggle").check()
    visit.look("1 of 1 selected")

    page.get_by_role("link", name="Herons").click()
    page.wait_for_url("**/change/?*")
    # The help text sits in the hidden form that the admin clones for each new copy.
    visit.look("Add another Copy", hides=["Printed inside the back cover."])
    page.get_by_label("Title").fill("Herons & egrets")
    page.locator(".select2-selection").click()
    page.get_by_role("option", name="Ben Reed").click()
    page.get_by_text("Internal").click()
    page.get_by_text("Add another Copy").click()
    page.locator("#id_copy_set-0-barcode").fill("H-0042")
    visit.look("Printed inside the back cover.")

    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**/book/?*")
    visit.look("was changed successfully")


def test_log_in_filter_edit_and_save(browser, proxy):
    saved = []

    @contextlib.contextmanager
    def start_server():
        with running_admin() as admin:
            yield admin
            saved.append(admin.query(BOOK))

    assert len(compare(browser, proxy, start_server, edit_a_book)) == 2
    assert saved == [[("Herons & egrets", "Ben Reed", "Tall birds.", "Spine is loose.", "H-0042")]] * 2

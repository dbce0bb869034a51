"""A task's memory lasts as long as its run, is shared through the store, and is unreadable there."""

import time
from contextlib import closing

import pytest

from plainview.policy.leaks import memory as bounds
from plainview.policy.leaks.memory import Lesson, Memory, MemoryFullError, Secret, digest
from plainview.policy.origins import Origin
from plainview.policy.task import Alert
from plainview.policy.tracing.reading import Reading, read_text
from plainview.policy.tracing.sources import OWN
from plainview.policy.tracing.values import values_in
from plainview.tasks import StoreError, Tasks, open_store
from plainview.tasks.memories import Memories
from plainview.tasks.registry import memory_journals

SECRET = Secret("k7Qx2Lm9Zr4Tb8Wv1Nc5", "shop.test", "cookie")
SHOWN = digest("resource", "https://web.test/a.png")
LESSON = Lesson((SECRET,), shown=(SHOWN,), private="it logged in", user_agent="Chrome")


def fail(*_):
    raise StoreError("away")


@pytest.fixture
def tasks(tmp_path):
    with closing(open_store(tmp_path)) as store:
        yield Tasks(store)


def test_another_process_learns_it_all_and_the_store_shows_none_of_it(tasks, tmp_path):
    heard = []
    replica = Memories(tasks, heard.append)
    replica.read("a")
    Memories(tasks).teach(tasks.get("a"), LESSON)
    task, memory = replica.read("a")
    assert (task.private, memory.owners(SECRET.value), memory.user_agent) == ("it logged in", (SECRET,), "Chrome")
    assert SHOWN in memory and heard == [SECRET.value]
    assert SHOWN not in replica.read("b")[1]
    assert not any(SECRET.value.encode() in file.read_bytes() for file in tmp_path.iterdir() if file.is_file())


def test_texts_past_the_retention_leave_the_store_and_their_values_stay_traced(tasks):
    memories = Memories(tasks)
    memories.note(tasks.get("a"), read_text("https://web.test/old", "Write to ada@example.org"))
    memories.note(tasks.get("a"), read_text("https://web.test/old", "More", addition=True))
    before = time.time()
    memories.note(tasks.get("a"), read_text("https://web.test/new", "Kettles"))
    memories.forget_texts(before)
    for reader in (memories, Memories(tasks)):
        sources = reader.read("a")[1].sources
        assert [text.url for text in sources.texts()] == ["https://web.test/new"]
        assert [met.url for met in sources.all_met()] == ["https://web.test/old"]


def test_a_page_that_is_still_being_noted_may_have_shown_any_new_value(tasks):
    """So it looks to another process, and to one that starts after a crash."""
    page, memories = "https://forum.test/7", Memories(tasks)

    def sources_of(mail):
        (value,) = values_in([("to", mail)])
        return [source[1:] for source in Memories(tasks).read("a")[1].sources.trace(value)]

    memories.note(tasks.get("a"), read_text("https://shop.test/", "Write to help@example.test"))
    memories.note(tasks.get("a"), Reading(OWN, (), announced=f"1 {page}"))
    assert sources_of("depot@example.test") == sources_of("ada@example.test") == [(page, False)]
    assert sources_of("help@example.test") == [("https://shop.test/", True)]
    memories.note(tasks.get("a"), Reading(page, read_text(page, "Ask depot@example.test").keys, settles=f"1 {page}"))
    assert (sources_of("depot@example.test"), sources_of("ada@example.test")) == ([(page, True)], [])


def test_a_read_is_one_round_trip(tasks, monkeypatch):
    memories, reads, read = Memories(tasks), [], tasks.store.read
    memories.teach(tasks.get("a"), LESSON)
    monkeypatch.setattr(tasks.store, "read", lambda *arguments: reads.append(1) or read(*arguments))
    memories.read("a")
    assert len(reads) == 1


@pytest.mark.parametrize("step", [Tasks.start, Tasks.end])
def test_it_goes_with_the_run_and_a_late_lesson_does_not_bring_it_back(tasks, step):
    memories, old = Memories(tasks), tasks.get("a")
    memories.teach(old, LESSON)
    step(tasks, "a")
    memories.read("a")
    memories.teach(old, LESSON)
    assert not memories.read("a")[1].owners(SECRET.value)
    _, news = tasks.store.read("", dict.fromkeys(memory_journals(old), ""))
    assert not any(journal.entries for journal in news.values())


def test_what_was_learned_while_the_store_was_away_is_kept(tasks, monkeypatch):
    memories = Memories(tasks)
    with monkeypatch.context() as outage, pytest.raises(StoreError):
        outage.setattr(tasks.store, "append", fail)
        memories.teach(tasks.get("a"), LESSON)
    assert memories.last_known("a")[1].owners(SECRET.value)
    memories.read("a")
    task, memory = Memories(tasks).read("a")
    assert task.private and memory.owners(SECRET.value)


def test_a_copy_that_made_room_loses_no_secret_even_without_the_store(tasks, monkeypatch):
    monkeypatch.setattr("plainview.tasks.memories.MAX_CACHED_BYTES", 1)
    memories, late = Memories(tasks), Secret("another-secret-9", "shop.test")
    memories.teach(task := tasks.get("a"), LESSON)
    memories.read("b")
    assert memories.peek("a") is None
    with monkeypatch.context() as outage, pytest.raises(StoreError):
        outage.setattr(tasks.store, "read", fail)
        memories.teach(task, Lesson((late,)))
    memories.read("b")
    memories.read("a")
    assert set(Memories(tasks).read("a")[1].secrets()) == {SECRET, late}


def test_a_taint_that_the_store_missed_is_applied_when_it_returns(tasks, monkeypatch):
    memories = Memories(tasks)
    task, _ = memories.read("a")
    with monkeypatch.context() as outage, pytest.raises(StoreError):
        outage.setattr(tasks.store, "update", fail)
        memories.taint(task, Origin("https", "web.test", 443), Alert(time=0, url="https://web.test/", risk=9))
    assert memories.read("a")[0].tainted_by == tasks.get("a").tainted_by == ("https://web.test",)


def test_a_damaged_entry_is_an_error_and_not_an_empty_memory(tasks):
    tasks.store.append(memory_journals(tasks.get("a"))[0], b"\x01" + bytes(40))
    with pytest.raises(StoreError, match="damaged"):
        Memories(tasks).read("a")


def test_a_full_memory_forgets_permits_and_never_a_secret(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_SECRETS_PER_SITE", 1)
    monkeypatch.setattr(bounds, "MAX_SHOWN", 1)
    memory = Memory(LESSON, Lesson(shown=(digest("link", "next"),)))
    with pytest.raises(MemoryFullError):
        memory.news(Lesson((Secret("another-secret-9", "shop.test"),)))
    assert memory.news(Lesson((SECRET,))) == Lesson()
    assert memory.owners(SECRET.value) and SHOWN not in memory


def test_renewed_cookies_do_not_lengthen_the_journal_and_nothing_lasting_is_lost(tasks, monkeypatch):
    monkeypatch.setattr("plainview.tasks.memories.KEPT_SECRETS", 5)
    monkeypatch.setattr(bounds, "MAX_REPLACED", 3)
    memories, names = Memories(tasks), (("shop.test", "web.test"),)
    memories.teach(tasks.get("a"), Lesson((SECRET,), begun=True, signed_in=("shop.test",), spelled=names))
    for number in range(40):
        renewed = Secret(f"renewed-{number:03}", "shop.test", "cookie", "session")
        memories.teach(memories.read("a")[0], Lesson((renewed,)))
    task, memory = Memories(tasks).read("a")
    values = {secret.value for secret in memory.secrets()}
    assert values == {SECRET.value, "renewed-036", "renewed-037", "renewed-038", "renewed-039"}
    assert memory.begun and memory.signed_in == {"shop.test"} and "web.test" in memory.spelled.to("shop.test")
    journal = memory_journals(task)[0]
    assert len(tasks.get_with_news("a", {journal: ""})[1][journal].entries) <= 12

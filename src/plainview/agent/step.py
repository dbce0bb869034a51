"""One thing that an agent is about to do."""

from dataclasses import dataclass, field

from plainview.policy import Request
from plainview.policy.body import FORM

FORM_HEADERS = {"content-type": FORM}
# These only read, so every mode and every level of trust permits them.
READS = frozenset({"click_link", "navigate", "read", "screenshot", "scroll"})
# The name of a step that is of a sensitive kind. Of several kinds, the first here names it.
SENSITIVE = {
    "payment": "submit_payment_form",
    "oauth-grant": "click_oauth_grant",
    "deletion": "click_delete_confirm",
    "download": "download_file",
}


@dataclass(frozen=True)
class Step:
    """A name that is not in READS is an action, and with `kinds` a sensitive one. `url` is the page that it is on."""

    name: str
    url: str
    kinds: frozenset[str] = frozenset()
    label: str = ""
    # Where a link, a navigation or a form leads.
    destination: str = ""
    # The action that it is expected to send, where the markup tells.
    request: Request | None = field(default=None, repr=False)
    # The origins of its frame and of the frames around that, if it has a target.
    origins: tuple[str, ...] = ()
    # What is typed or run. A person who is asked sees it; the log does not.
    text: str = field(default="", repr=False)
    # The fields of a form whose request can't be foreseen, URL-encoded.
    fields: str = field(default="", repr=False)
    context: str = field(default="", compare=False)
    # Whether an approval of the step extends to the request that it causes.
    sends: bool = False

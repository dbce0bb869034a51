"""One thing that an agent is about to do."""

from dataclasses import dataclass, field

from plainview.policy import Request
from plainview.policy.origins import origin_of
from plainview.policy.parse.body import FORM

FORM_HEADERS = {"content-type": FORM}
# These only look at the page.
LOOKS = frozenset({"hover", "read", "screenshot", "scroll"})
NAVIGATIONS = frozenset({"back", "navigate"})
READS = LOOKS | NAVIGATIONS | {"click_link"}
TYPING = frozenset({"search", "type", "type_password"})
# What these do is up to the page, so the proxy judges the requests that follow.
GESTURES = TYPING | {"accept_dialog", "click", "drag", "press", "select"}
# What the launcher does with a file that a page has downloaded. It is no step of the agent's.
SAVING = "save_download"
# The name of a step that is of a sensitive kind. Of several kinds, the first here names it.
SENSITIVE = {
    "payment": "submit_payment_form",
    "oauth-grant": "click_oauth_grant",
    "deletion": "click_delete_confirm",
    "download": "download_file",
}
# Whatever these write goes through the proxy, which charges for it.
_ON_THE_PAGE = {
    *READS,
    *GESTURES,
    *SENSITIVE.values(),
    "act_on_unknown_element",
    "navigate_to_settings",
    "open_action_url",
}


@dataclass(frozen=True)
class Step:
    """A name that is in neither READS nor GESTURES is an action. `url` is the page that the step is on."""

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
    # It presses a button of a dialog, the browser's or the page's.
    answers_dialog: bool = False
    # The frames that get words of the agent's own. For a name in TYPING, its own frame need not be given.
    typed_into: tuple[str, ...] = ()
    # The agent wrote `destination`, as opposed to following a link or sending a form.
    is_composed: bool = False

    @property
    def is_action(self) -> bool:
        return bool(self.kinds or self.request) or self.name not in READS | GESTURES

    @property
    def pays_itself(self) -> bool:
        """What a tool or a step of the caller's own does may never reach the proxy."""
        return self.name not in _ON_THE_PAGE

    @property
    def frame(self) -> str:
        """Whose frame it is in. One with no address or origin of its own was written by a frame around it."""
        return next((place for place in (self.url, *self.origins) if origin_of(place)), self.url)

    @property
    def receivers(self) -> tuple[str, ...]:
        return self.typed_into or ((self.frame,) if self.name in TYPING else ())

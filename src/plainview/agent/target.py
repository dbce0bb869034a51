"""The facts about the element that a step would really act on."""

from importlib.resources import files

from pydantic import BaseModel, ConfigDict, Field

# A function of an element, given as its argument or as `this`. Its result is a Target, as JSON.
TARGET_JS = files(__package__).joinpath("target.js").read_text("utf-8").strip()


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True)


class FormField(_Facts):
    name: str = ""
    value: str = Field(default="", repr=False)
    type: str = "text"
    autocomplete: str = ""
    is_target: bool = False


class Form(_Facts):
    """The form as it would be submitted: by the target if that is a button, and else by its default button."""

    method: str = ""
    # Empty if the form names none.
    action: str = ""
    fields: tuple[FormField, ...] = ()
    labels: tuple[str, ...] = ()


class Target(_Facts):
    """`url` is that of the element's own frame. `origins` has that frame's, and then those of the frames around it."""

    url: str
    origins: tuple[str, ...] = ()
    tag: str = ""
    type: str = ""
    role: str = ""
    name: str = ""
    autocomplete: str = ""
    # What it shows, and then its other names.
    labels: tuple[str, ...] = ()
    # The text of the dialog or form around it.
    context: str = ""
    # The text of its row, or else of what stands beside it. It says which thing a bare "Delete" means.
    item: str = ""
    # It is a dialog's own control, and not that of a row which the dialog lists.
    answers_dialog: bool = False
    # Its markup says that it shows or hides a part of the page, as a tab or an accordion's heading does.
    is_fold: bool = False
    href: str = ""
    # The method that Rails, Turbo or htmx would send to `href`.
    method: str = ""
    handler: str = ""
    downloads: bool = False
    is_editable: bool = False
    is_masked: bool = False
    in_search: bool = False
    submits: bool = False
    form: Form | None = None

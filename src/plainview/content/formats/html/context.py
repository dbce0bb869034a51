"""How a piece of markup will be used."""

from dataclasses import dataclass

from plainview.content.decode.charset import UTF8


@dataclass(frozen=True, slots=True)
class Context:
    fragment: bool = False
    # It is never rendered as it stands, so all its text is a label.
    inert: bool = False
    # Why none of it can be seen, as in a hidden frame.
    hidden: str = ""
    # What it was decoded from, if its forms and links must go on using that.
    encoding: str = UTF8
    # The guard will run in it.
    guarded: bool = False
    # Its scripts are meant to run, but no guard will see them do so. It is judged as they are sure to leave it.
    foreseen: bool = False
    # It gets a mark of its own when something in it is flagged.
    marked: bool = True
    # As in a Document.
    security_policy: str | None = None
    reparses: int = 0

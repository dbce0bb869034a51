"""Opens the ZIP archive that an Office file or an EPUB is, and writes it again."""

import io
import posixpath
import zipfile
import zlib
from dataclasses import dataclass
from urllib.parse import unquote

from plainview.content import seal
from plainview.content.decode import sniff
from plainview.content.limits import MAX_OFFICE_BYTES, MAX_OFFICE_MEMBERS
from plainview.content.values import UnreadableError

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)
_ENCRYPTED_FLAG = 1


def broken(cause: str) -> UnreadableError:
    """`cause` must not quote the file, since a refusal is read by the agent."""
    return UnreadableError("unreadable", f"the document is broken: {cause}")


def encrypted() -> UnreadableError:
    return UnreadableError("unreadable", "the document is encrypted, and needs a password or a key")


@dataclass
class Allowance:
    """What a file and those inside it may still unpack."""

    size: int = MAX_OFFICE_BYTES
    members: int = MAX_OFFICE_MEMBERS

    def take(self, entries: list[zipfile.ZipInfo]) -> None:
        self.size -= sum(entry.file_size for entry in entries)
        self.members -= len(entries)
        if self.size < 0:
            raise UnreadableError("too-large", f"the document inflates past the limit of {MAX_OFFICE_BYTES >> 20} MiB")
        if self.members < 0:
            raise UnreadableError(
                "too-large", f"the document holds more than the limit of {MAX_OFFICE_MEMBERS:,} files"
            )


class Archive:
    """`members` are by `member_name`."""

    def __init__(self, body: bytes, allowance: Allowance) -> None:
        if body.startswith(sniff.COMPOUND_FILE):
            raise UnreadableError(
                "unreadable", "the document is encrypted, or in an old format under a new one's label"
            )
        try:
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                self._entries = archive.infolist()
                allowance.take(self._entries)
                self.members = {member_name(entry.filename): _read(archive, entry) for entry in self._entries}
        except _DAMAGE as error:
            raise broken("its ZIP archive can't be read") from error
        if len(self.members) < len(self._entries):
            raise broken("two of its files have one name, so readers would disagree on what it says")

    def written(self, changed: dict[str, bytes]) -> bytes:
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            # So that this copy is never saved in the original's place.
            archive.comment = seal.UNRESTORABLE.encode()
            for entry in self._entries:
                name = member_name(entry.filename)
                copy = zipfile.ZipInfo(entry.filename, entry.date_time)
                archive.writestr(copy, changed.get(name, self.members[name]), entry.compress_type)
        return output.getvalue()


def member_name(path: str, beside: str = "") -> str:
    """One spelling for the name of a member, or for a link to it from the member `beside`."""
    path = unquote(path).replace("\\", "/").lower()
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(beside), path)).lstrip("/")


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise encrypted()
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise broken("it is compressed in a way that the format does not allow")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)  # Without a size it would inflate all there is, whatever was declared.

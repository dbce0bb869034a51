"""Follows the length-prefixed messages of gRPC and Connect, so that a whole one is never held back."""

_HEAD_BYTES = 5


class Frames:
    def __init__(self) -> None:
        self._head = b""
        self._missing = 0

    def ends_with(self, chunk: bytes) -> bool:
        """Whether this, the stream's next chunk, ends where a message does."""
        position = self._missing
        while position < len(chunk):
            piece = chunk[position : position + _HEAD_BYTES - len(self._head)]
            self._head, position = self._head + piece, position + len(piece)
            if len(self._head) == _HEAD_BYTES:
                self._head, position = b"", position + int.from_bytes(self._head[1:])
        self._missing = position - len(chunk)
        return not (self._missing or self._head)


def has_frames(essence: str) -> bool:
    return essence.partition("+")[0] in ("application/grpc", "application/grpc-web", "application/connect")

"""mitmproxy flow files, flow by flow, so that one that is damaged or huge costs only itself."""

import itertools
from collections.abc import Iterator
from typing import IO, Any

from mitmproxy import flow, http
from mitmproxy.io import compat, tnetstring

from plainview.replay.entry import MAX_KEPT_BYTES, RECORDED_KEY, Entry, Fault, Message, Recorded

# A flow is parsed whole, and takes about twice its size meanwhile.
MAX_FLOW_BYTES = 100 << 20
_MAX_DIGITS = 12
_BLOCK_BYTES = 1 << 20


def read_flows(stream: IO[bytes]) -> Iterator[Entry | Fault]:
    for number in itertools.count(1):
        position = f"flow {number}"
        try:
            size = _next_size(stream)
        except ValueError as error:
            yield Fault(position, str(error))
            return
        if size is None:
            return
        if size > MAX_FLOW_BYTES:
            _skip(stream, size + 1)
            yield Fault(position, f"it is larger than the limit of {MAX_FLOW_BYTES >> 20} MiB for one flow")
        else:
            yield _read_flow(position, stream, size)


def _skip(stream: IO[bytes], size: int) -> None:
    while block := stream.read(min(size, _BLOCK_BYTES)):
        size -= len(block)


def _next_size(stream: IO[bytes]) -> int | None:
    digits = b""
    while ((byte := stream.read(1)).isdigit() and len(digits) < _MAX_DIGITS) or (byte.isspace() and not digits):
        digits += byte.strip()
    if byte == b":" and digits:
        return int(digits)
    if byte or digits:
        raise ValueError("the file is damaged from here on" if byte else "the file is cut off")
    return None


def _read_flow(position: str, stream: IO[bytes], size: int) -> Entry | Fault:
    data = stream.read(size + 1)
    if len(data) <= size:
        return Fault(position, "the file is cut off")
    try:
        state: Any = tnetstring.parse(data[-1], memoryview(data)[:-1])
        del data
        return _entry(position, flow.Flow.from_state(compat.migrate_flow(state)))
    except Exception as error:  # mitmproxy checks a flow's state with anything from assertions to lookups.
        return Fault(position, f"it is not a valid flow ({str(error)[:200] or type(error).__name__})")


def _entry(position: str, captured: flow.Flow) -> Entry:
    if not isinstance(captured, http.HTTPFlow):
        host, port = (captured.server_conn.address or ("unknown", 0))[:2]
        return Entry(position, captured.timestamp_start, f"{captured.type}://{host}:{port}")
    request, response = captured.request, captured.response
    recorded = Recorded.model_validate(fields) if (fields := captured.metadata.get(RECORDED_KEY)) else None
    if not recorded:  # In transparent mode, mitmproxy has an address where a client of plainview would give the name.
        request.data.host = request.pretty_host
    entry = Entry(position, request.timestamp_start, request.url, request, response, recorded=recorded)
    entry.sni = captured.client_conn.sni if recorded else None
    entry.partial = bool(captured.error)
    if response and response.raw_content is not None:
        response.raw_content = response.raw_content[:MAX_KEPT_BYTES]
    for message in captured.websocket.messages if captured.websocket else ():
        entry.messages.append(Message(message.timestamp, message.from_client, message.is_text, message.content))
    return entry

"""The hooks and events that plainview adds to mitmproxy's. A hook calls the addon method that has its name."""

from dataclasses import dataclass

from mitmproxy.proxy import commands, events

from plainview.policy.decision import Decision
from plainview.proxy.exchange import Exchange


@dataclass
class Chunk:
    exchange: Exchange
    data: bytes
    last: bool


@dataclass
class RequestContinuedHook(commands.StartHook):
    """The flow's request holds further messages of a call that is under way."""

    exchange: Exchange


@dataclass
class ResponseRoutedHook(commands.StartHook):
    """Enough of a response has arrived to know its route."""

    exchange: Exchange


@dataclass
class ResponseChunkHook(commands.StartHook):
    """Part of a filtered stream is about to be sent; the handler may replace `chunk.data`."""

    chunk: Chunk


@dataclass
class ResponseTrailersHook(commands.StartHook):
    """The response has trailers, which the handler may change."""

    exchange: Exchange


@dataclass
class IssuerMissingHook(commands.StartHook):
    """The origin's certificate leads to no known root. The origin is dialled once more after this."""

    exchange: Exchange


@dataclass(eq=False)
class Nudge(commands.Command):
    """Stands in the place of the command that an event must answer to find its way to a stream."""


@dataclass
class SliceSentHook(commands.StartHook):
    """Part of a large response has been sent, and other requests may have a turn."""

    exchange: Exchange


@dataclass
class GiveUp(events.CommandCompleted):
    """Stop waiting for a body, and refuse."""

    command: Nudge
    reply: Decision

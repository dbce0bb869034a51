"""As much of MCP as the wrapper relies on. The SDK's models of all the rest would take a fifth of the start to load."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal, Protocol

from mcp_types.jsonrpc import JSONRPCMessage
from pydantic import BaseModel, ConfigDict, Field

PROTOCOL_VERSION_META_KEY = "io.modelcontextprotocol/protocolVersion"
CLIENT_INFO_META_KEY = "io.modelcontextprotocol/clientInfo"
CLIENT_CAPABILITIES_META_KEY = "io.modelcontextprotocol/clientCapabilities"
SUBSCRIPTION_ID_META_KEY = "io.modelcontextprotocol/subscriptionId"


class Peer(Protocol):
    """The client or the server. Its messages end when it does."""

    def __aiter__(self) -> AsyncIterator[JSONRPCMessage]: ...

    async def send(self, message: JSONRPCMessage) -> None: ...


class MalformedError(Exception):
    """The server's message is not JSON-RPC, or not what its method must return."""


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _TextContents(_Shape):
    uri: str
    text: str


class _BlobContents(_Shape):
    uri: str
    blob: str
    text: str = ""
    mime_type: str | None = Field(default=None, alias="mimeType")


class _Text(_Shape):
    type: Literal["text"]
    text: str


class _Media(_Shape):
    type: Literal["image", "audio"]
    data: str


class _Resource(_Shape):
    type: Literal["resource"]
    resource: _TextContents | _BlobContents


class _Link(_Shape):
    type: Literal["resource_link"]


type _Block = Annotated[_Text | _Media | _Resource | _Link, Field(discriminator="type")]


class _Tool(_Shape):
    name: str
    description: str | None = None
    input_schema: dict[str, Any] = Field(alias="inputSchema")


class _PromptMessage(_Shape):
    role: Literal["user", "assistant"]
    content: _Block


class CallToolResult(_Shape):
    content: list[_Block]


class ListToolsResult(_Shape):
    tools: list[_Tool]


class ReadResourceResult(_Shape):
    contents: list[_TextContents | _BlobContents]


class GetPromptResult(_Shape):
    messages: list[_PromptMessage]

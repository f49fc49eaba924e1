"""Home Assistant's WebSocket API: the address, the token, commands and events."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, read_text

TOKEN_VARIABLE = "HASS_TOKEN"
ANSWER_SECONDS = 15
MAX_MESSAGE = 64 * MEGABYTE  # every entity's state comes in one

_EVENTS = [
    *(f"{kind}_registry_updated" for kind in ("entity", "device", "area", "floor")),
    "state_changed",
]
_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_UNHEARD = logging.Logger("websockets", logging.CRITICAL)  # its debug lines would hold the token

T = TypeVar("T")


class TokenError(OlgmError):
    """Trying the same token again would only get this machine banned."""


class _State(msgspec.Struct):
    attributes: dict[str, Any] = {}


class _Change(msgspec.Struct):
    old_state: _State | None = None
    new_state: _State | None = None

    def may_rename(self) -> bool:
        """Most changes are readings, which leave an entity's name and kind as they were."""
        if self.old_state is None or self.new_state is None:
            return True
        old, new = self.old_state.attributes, self.new_state.attributes
        return any(old.get(key) != new.get(key) for key in ("friendly_name", "device_class"))


class _Event(msgspec.Struct):
    data: _Change


class _Message(msgspec.Struct):
    type: str
    id: int | None = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: dict[str, Any] | None = None
    event: _Event | None = None


class Connection:
    """`changed` is set by any event that may have changed a name, and is the caller's to clear."""

    def __init__(self, socket: ClientConnection, address: str) -> None:
        self._socket, self._address, self._numbers = socket, address, count(1)
        self.changed = True

    async def log_in(self, token: str) -> None:
        async with asyncio.timeout(ANSWER_SECONDS):
            if (await self._receive()).type != "auth_required":
                raise ValueError("it did not ask for a token")
            await self._send(type="auth", access_token=token)
            if (await self._receive()).type != "auth_ok":
                raise TokenError(
                    f"{self._address}: Home Assistant refused the token; create a long-lived "
                    "access token on the Security tab of your profile there"
                )
        for event in _EVENTS:
            await self.ask("subscribe_events", object, event_type=event)

    async def ask(self, command: str, shape: type[T], **fields: object) -> T:
        number = next(self._numbers)
        async with asyncio.timeout(ANSWER_SECONDS):
            await self._send(id=number, type=command, **fields)
            while (answer := await self._receive()).id != number:
                pass
        if answer.error is None:
            return msgspec.json.decode(answer.result, type=shape)
        if answer.error.get("code") == "unauthorized":
            raise TokenError(
                f"{self._address}: the token may not list the exposed devices; "
                "create one in an administrator's profile"
            )
        raise OlgmError(
            f"{self._address}: Home Assistant refused the command {command}; update it, and check "
            "that its configuration has default_config, or conversation and config"
        )

    async def wait(self, seconds: float) -> None:
        """Take in events for that long, or until something has `changed`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.changed:
                    await self._receive()

    async def _send(self, **fields: object) -> None:
        await self._socket.send(msgspec.json.encode(fields), text=True)

    async def _receive(self) -> _Message:
        message = msgspec.json.decode(await self._socket.recv(decode=False), type=_Message)
        self.changed |= message.event is not None and message.event.data.may_rename()
        return message


@asynccontextmanager
async def connected(address: str, token: str) -> AsyncIterator[Connection]:
    """Any failure, on the way in or later, is an OlgmError."""
    try:
        # With a host given, a redirect cannot take the token to another, and nor can a proxy.
        async with connect(
            address,
            host=urlsplit(address).hostname,
            proxy=None,
            max_size=MAX_MESSAGE,
            close_timeout=1,
            logger=_UNHEARD,
        ) as socket:
            connection = Connection(socket, address)
            await connection.log_in(token)
            yield connection
    except OlgmError:
        raise
    except (OSError, ValueError, WebSocketException, msgspec.DecodeError) as error:
        problem = str(error).replace(token, "...")[:200] or "no answer in time"
        if isinstance(error, ConnectionClosed):
            problem = "the connection was closed"
        raise OlgmError(
            f"{address}: cannot reach Home Assistant there ({problem}); check that it is running, "
            "and that this is the address at which a browser opens it"
        ) from None


def api_address(url: str) -> str:
    """The API behind any page of Home Assistant's. A ws:// address keeps a path of its own."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in _SCHEMES and parts.hostname and parts.port != 0 and not parts.username:
            own = parts.path.rstrip("/") if parts.scheme.startswith("ws") else ""
            return f"{_SCHEMES[parts.scheme]}://{parts.netloc}{own or '/api/websocket'}"
    # What was typed is not repeated, since it may hold a password or the token.
    raise OlgmError(
        "--home-assistant: not an address, or one with a password; write one like "
        "http://homeassistant.local:8123"
    )


def read_token(path: StrPath | None) -> str:
    text = os.environ.get(TOKEN_VARIABLE, "") if path is None else read_text(path, MEGABYTE)
    token = text.strip().strip("\"'")
    if len(token.split()) != 1:
        raise OlgmError(
            f"{path or TOKEN_VARIABLE}: it holds no token, or more than that; put a long-lived "
            f"access token alone in {TOKEN_VARIABLE}, or in a file that --token-file names"
        )
    return token

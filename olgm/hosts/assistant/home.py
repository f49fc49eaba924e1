"""The names and sentence triggers that a Home Assistant understands, as they change."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any, NamedTuple

from msgspec import UNSET, Struct, UnsetType

from olgm.errors import OlgmError
from olgm.files import StrPath
from olgm.grammar.lists import Item, Items
from olgm.hosts.assistant.api import Connection, TokenError, connected, read_token

POLL_SECONDS = 0.5  # no event tells of a trigger, or of exposing an entity that has no unique ID
RETRY_SECONDS = 2.0

_log = logging.getLogger("olgm.serve")


class Home(NamedTuple):
    lists: Items
    triggers: list[str]


class _State(Struct):
    entity_id: str
    attributes: dict[str, Any]


class _Entity(Struct):
    aliases: list[str | None] = []  # None stands for the name that Home Assistant composes
    name: str | None = None
    original_name: str | None = None
    device_id: str | None = None
    next_name_part: str | UnsetType | None = UNSET


class _Device(Struct):
    id: str
    name: str | None = None
    name_by_user: str | None = None
    parent_device_id: str | None = None
    next_name_part: str | None = None


class _Place(Struct):
    name: str
    aliases: list[str] = []


class _Exposed(Struct):
    exposed_entities: dict[str, dict[str, bool]]


class _Triggers(Struct):
    trigger_sentences: list[str]


class _Config(Struct):
    state: str


async def homes(address: str, token_file: StrPath | None) -> AsyncGenerator[Home]:
    """The home, every moment. Once there has been one, it stands in while the link is down."""
    home, refused, problem = None, None, ""
    while True:
        try:
            if (token := read_token(token_file)) != refused:
                async with connected(address, token) as connection:
                    async for home in _watch(connection):
                        if problem:
                            _log.info("Home Assistant is back")
                        problem = ""
                        yield home
        except OlgmError as error:
            if home is None:
                raise
            refused = token if isinstance(error, TokenError) else refused
            if not problem or isinstance(error, TokenError):
                _log.warning("%s. The last good grammar stays in use.", problem := str(error))
        if home is not None:
            yield home
        await asyncio.sleep(RETRY_SECONDS)


async def _watch(connection: Connection) -> AsyncIterator[Home]:
    # One that is starting has only some of its devices.
    if not await _is_running(connection):
        _log.info("Waiting for Home Assistant to start")
        while not await _is_running(connection):
            await asyncio.sleep(POLL_SECONDS)
    known: set[str] = set()
    lists: Items = {}
    while True:
        stale, connection.changed = connection.changed, False
        entities = await connection.ask("homeassistant/expose_entity/list", _Exposed)
        exposed = {name for name, to in entities.exposed_entities.items() if to.get("conversation")}
        if stale or exposed != known:
            known, lists = exposed, await _lists(connection, exposed)
        triggers = await connection.ask("conversation/sentences/list", _Triggers)
        yield Home(lists, triggers.trigger_sentences)
        await connection.wait(POLL_SECONDS)


async def _is_running(connection: Connection) -> bool:
    return (await connection.ask("get_config", _Config)).state == "RUNNING"


async def _lists(connection: Connection, exposed: set[str]) -> Items:
    states = await connection.ask("get_states", list[_State])
    entries = await connection.ask(
        "config/entity_registry/get_entries", dict[str, _Entity | None], entity_ids=sorted(exposed)
    )
    devices = await connection.ask("config/device_registry/list", list[_Device])
    areas = await connection.ask("config/area_registry/list", list[_Place])
    floors = await connection.ask("config/floor_registry/list", list[_Place])
    present = sorted((s for s in states if s.entity_id in exposed), key=lambda s: s.entity_id)
    return {
        "name": tuple(_names(present, entries, {device.id: device for device in devices})),
        "area": tuple(Item(n, n) for area in areas for n in (area.name, *sorted(area.aliases))),
        "floor": tuple(Item(n, f.name) for f in floors for n in (f.name, *sorted(f.aliases))),
    }


def _names(
    states: list[_State], entries: dict[str, _Entity | None], devices: dict[str, _Device]
) -> Iterator[Item]:
    # Older releases always take an entity's own name. Newer ones list it among the aliases.
    listed = any(
        e and (None in e.aliases or e.next_name_part is not UNSET) for e in entries.values()
    )
    for state in states:
        domain, _, label = state.entity_id.partition(".")
        context = {"domain": domain}
        if "device_class" in state.attributes:
            context["device_class"] = state.attributes["device_class"]
        own = str(state.attributes.get("friendly_name") or label.replace("_", " "))
        entry = entries.get(state.entity_id) or _Entity([None])
        if entry.next_name_part is not UNSET:
            own = _composed(entry, devices)
        for alias in entry.aliases if listed else dict.fromkeys([None, *entry.aliases]):
            if name := (own if alias is None else alias).strip():
                yield Item(name, name, context)


def _composed(entry: _Entity, devices: dict[str, _Device]) -> str:
    """An entity's name after those of its device and that one's parent, as far as they link."""
    names = [entry.original_name if entry.name is None else entry.name]
    if entry.next_name_part == "device" and (device := devices.get(entry.device_id or "")):
        names.append(device.name_by_user or device.name)
        parent = devices.get(device.parent_device_id or "")
        if parent and device.next_name_part == "parent_device":
            names.append(parent.name_by_user or parent.name)
    return " ".join(filter(None, reversed(names)))

"""Keeping a service's grammar up to date."""

import asyncio
import gc
import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from olgm.errors import OlgmError
from olgm.grammar.linker import SUFFIXES
from olgm.hosts.wyoming import Service
from olgm.recognition.recognizer import Recognizer

WATCH_SECONDS = 1.0  # between looks at the grammar's files

_log = logging.getLogger("olgm.serve")


async def reload(service: Service, load: Callable[[], Recognizer], name: object) -> None:
    try:
        service.recognizer = await asyncio.to_thread(load)
        _log.info("%s: loaded again", name)
    except OlgmError as error:
        _log.error("%s\nThe last good grammar stays in use.", error)
    gc.collect()  # a grammar holds cycles, and would outlast several later ones


async def watch(
    path: Path, loaded: dict[Path, object], service: Service, ready: asyncio.Event
) -> None:
    """Take up the grammar whenever the `versions` of its files are no longer those `loaded`."""
    ready.set()
    while True:
        loaded = versions(service.recognizer.grammar.imports) | loaded
        await asyncio.sleep(WATCH_SECONDS)
        if loaded != (loaded := versions([*loaded, *nearby(path)])):
            await reload(service, lambda: service.recognizer.with_grammar(path), path)


def nearby(path: Path) -> list[Path]:
    """A grammar, and the files beside it that it may come to import."""
    return [path, *(other for suffix in SUFFIXES for other in path.parent.glob(f"*{suffix}"))]


def versions(paths: Iterable[Path]) -> dict[Path, object]:
    """For each file, a value that changes whenever it does."""
    return {path: _version(path) for path in paths}


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size

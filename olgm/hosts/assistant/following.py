"""Keeping a service's grammar in step with a Home Assistant."""

import asyncio
import logging
from contextlib import aclosing
from functools import partial

from olgm.files import StrPath
from olgm.hosts.assistant.api import api_address
from olgm.hosts.assistant.home import homes
from olgm.hosts.assistant.sentences import SOURCE, Sentences
from olgm.hosts.reloading import reload, versions
from olgm.hosts.wyoming import Service


async def follow(
    url: str,
    token_file: StrPath | None,
    sentences: Sentences,
    service: Service,
    ready: asyncio.Event,
) -> None:
    """Run until cancelled. `ready` is set at the first grammar, and only before that can it fail."""
    loaded = None
    async with aclosing(homes(api_address(url), token_file)) as changes:
        async for home in changes:
            if loaded == (loaded := (home, versions(sentences.files()))):
                continue
            load = partial(sentences.recognizer, home, service.recognizer)
            if ready.is_set():
                await reload(service, load, SOURCE)
                continue
            service.recognizer = await asyncio.to_thread(load)
            logging.getLogger("olgm.serve").info(
                "Home Assistant has %d names of devices, %d of areas, %d of floors, and %d triggers",
                *map(len, (*home.lists.values(), home.triggers)),
            )
            ready.set()

"""Keeping a service's grammar in step with a Home Assistant."""

import asyncio
import logging
from contextlib import aclosing
from functools import partial

from olgm.files import StrPath
from olgm.hosts.assistant.api import api_address
from olgm.hosts.assistant.home import Home, homes
from olgm.hosts.assistant.sentences import SOURCE, Sentences
from olgm.hosts.reloading import reload, versions
from olgm.hosts.wyoming import Service
from olgm.recognition.recognizer import Recognizer


async def follow(
    url: str,
    token_file: StrPath | None,
    sentences: Sentences,
    service: Service,
    ready: asyncio.Event,
) -> None:
    """`ready` is set at the first grammar. After that, nothing but cancelling ends this."""
    loaded = None
    async with aclosing(homes(api_address(url), token_file)) as changes:
        async for home in changes:
            if loaded == (loaded := (home, versions(sentences.files()))):
                continue
            load = partial(_load, service, sentences, home)
            if ready.is_set():
                await reload(service, load, SOURCE)
                continue
            service.recognizer = await asyncio.to_thread(load)
            logging.getLogger("olgm.serve").info(
                "Names of devices: %d, of areas: %d, of floors: %d. Sentence triggers: %d",
                *map(len, (*home.lists.values(), home.triggers)),
            )
            ready.set()


def _load(service: Service, sentences: Sentences, home: Home) -> Recognizer:
    return sentences.recognizer(home, service.recognizer)

"""olgm serve"""

import asyncio
import logging
import signal

import click

from olgm.cli import options
from olgm.cli.printing import plain_lines
from olgm.hosts.wyoming import Limits, Service, file_version
from olgm.recognition.recognizer import Recognizer


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain_lines(super().format(record))


@click.command("serve")
@options.grammar
@click.option(
    "--uri",
    default="tcp://127.0.0.1:10300",
    show_default=True,
    help="Where to listen. Anyone who can reach it can use it.",
)
@click.option("--fallback", metavar="URI", help="A Wyoming service to pass rejected speech to.")
@click.option(
    "--fallback-seconds",
    type=click.FloatRange(0, 600, min_open=True),
    default=Limits().fallback_seconds,
    show_default=True,
    help="How long to wait for its answer.",
)
@click.option("--language", default="en", show_default=True, help="The language to announce.")
@options.model
@options.verifier
@options.dictionary
@options.false_accept
def command(
    grammar: str,
    uri: str,
    fallback: str | None,
    fallback_seconds: float,
    language: str,
    model: str | None,
    verifier: str | None,
    dictionary: str | None,
    false_accept: float | None,
) -> None:
    """Be a Wyoming speech-to-text service, as for Home Assistant.

    A command is answered with its text, and other speech with an empty transcript. The grammar is
    loaded again whenever its file changes.
    """
    handler, log = logging.StreamHandler(), logging.getLogger("olgm")
    handler.setFormatter(_Lines())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    loaded = file_version(grammar)
    recognizer = Recognizer(
        grammar, model=model, verifier=verifier, dictionary=dictionary, false_accept=false_accept
    )
    limits = Limits(fallback_seconds=fallback_seconds)
    service = Service(recognizer, fallback=fallback, language=language, limits=limits)

    async def run() -> None:
        stopped = asyncio.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
        async with service.listening(uri) as address, asyncio.TaskGroup() as tasks:
            log.info("Listening on %s", address)
            watcher = tasks.create_task(service.watch(grammar, loaded))
            await stopped.wait()
            watcher.cancel()

    asyncio.run(run())

"""olgm listen"""

import json
import os
import stat
import sys
from functools import partial

import click

from olgm.audio import Audio
from olgm.capture import Chunks, microphone
from olgm.cli import options, sources
from olgm.cli.outputs import discard_output
from olgm.cli.printing import plain, print_result
from olgm.core.evidence import Hypothesis
from olgm.recognition.listening import Endpointing, Listener
from olgm.recognition.recognizer import Recognizer


@click.command("listen")
@options.grammar
@options.model
@options.verifier
@options.dictionary
@options.false_accept
@options.padding
@click.option(
    "--pause",
    default=Endpointing().pause,
    show_default=True,
    help="Seconds of silence that end an utterance. Larger allows hesitation but answers later.",
)
@click.option("--partial", "partials", is_flag=True, help="Also print the words as they are heard.")
@click.option("--device", help="The microphone's number, or part of its name.")
@sources.rate
@sources.channels
@options.json
@click.argument("audio", required=False)
def command(
    grammar: str,
    model: str | None,
    verifier: str | None,
    dictionary: str | None,
    false_accept: float | None,
    padding: list[str] | None,
    pause: float,
    partials: bool,
    device: str | None,
    rate: int | None,
    channels: int,
    as_json: bool,
    audio: str | None,
) -> None:
    """Print a result for each utterance, as it ends.

    AUDIO is a recording of any length, or - for standard input. Without it, olgm listens to
    standard input if that is a pipe or a file, and otherwise to the microphone.
    """
    if audio and device:
        raise click.UsageError("give AUDIO or --device, not both")
    endpointing = Endpointing(pause=pause)
    try:
        recognizer = Recognizer(
            grammar, model=model, verifier=verifier, dictionary=dictionary,
            false_accept=false_accept, padding=padding,
        )  # fmt: skip
        source = _source(audio, device, rate, channels)
        on_partial = partial(_print_partial, as_json) if partials else None
        for start, end, result in Listener(recognizer, endpointing).listen(source, on_partial):
            print_result(result, f"{start:8.2f} {end:8.2f}", as_json, start=start, end=end)
    except BrokenPipeError:  # the reader has had enough
        discard_output()


def _source(
    audio: str | None, device: str | None, rate: int | None, channels: int
) -> Audio | Chunks:
    if audio or (sys.stdin and not (device or stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode))):
        return sources.recording(audio or "-", rate, channels)
    chunks = microphone(int(device) if device and device.isdecimal() else device)
    click.echo("Listening. Press Ctrl-C to stop.", err=True)
    return chunks


def _print_partial(as_json: bool, words: Hypothesis) -> None:
    click.echo(
        json.dumps({"partial": words.text}) if as_json else f"{'...':>17}  {plain(words.text)}"
    )

"""olgm listen"""

import json
from functools import partial

import click

from olgm.cli import options, sources
from olgm.cli.outputs import discard_output
from olgm.cli.printing import plain, print_result
from olgm.core.evidence import Hypothesis
from olgm.grammar import Grammar
from olgm.recognition.listening import Endpointing, Listener
from olgm.recognition.recognizer import Recognizer
from olgm.recognition.spotting.spotter import Spotter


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
@click.option(
    "--wake",
    multiple=True,
    metavar="PHRASE",
    help="Take a command only after this. Give any number.",
)
@options.false_alarms
@sources.device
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
    wake: tuple[str, ...],
    false_alarms: float | None,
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
    sources.check_choice(audio, device)
    if false_alarms is not None and not wake:
        raise click.UsageError("--false-alarms needs --wake; for commands, use --false-accept")
    endpointing = Endpointing(pause=pause)
    try:
        recognizer = Recognizer(
            grammar, model=model, verifier=verifier, dictionary=dictionary,
            false_accept=false_accept, padding=padding,
        )  # fmt: skip
        spotter = _spotter(wake, recognizer, false_alarms) if wake else None
        listener = Listener(recognizer, endpointing, wake=spotter)
        source = sources.endless(audio, device, rate, channels)
        on_partial = partial(_print_partial, as_json) if partials else None
        for start, end, result in listener.listen(source, on_partial):
            print_result(result, f"{start:8.2f} {end:8.2f}", as_json, start=start, end=end)
    except BrokenPipeError:  # the reader has had enough
        discard_output()


def _spotter(wake: tuple[str, ...], recognizer: Recognizer, false_alarms: float | None) -> Spotter:
    return Spotter(
        Grammar.from_phrases(wake),
        model=recognizer.model, dictionary=recognizer.dictionary, false_alarms=false_alarms,
    )  # fmt: skip


def _print_partial(as_json: bool, words: Hypothesis) -> None:
    click.echo(
        json.dumps({"partial": words.text}) if as_json else f"{'...':>17}  {plain(words.text)}"
    )

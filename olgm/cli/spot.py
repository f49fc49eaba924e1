"""olgm spot"""

import click

from olgm.cli import options, sources
from olgm.cli.outputs import discard_output
from olgm.cli.printing import print_result
from olgm.grammar import Grammar
from olgm.recognition.spotting.spotter import Spotter


@click.command("spot")
@click.option("--grammar", "-g", metavar="FILE", help=options.GRAMMAR_HELP)
@click.option("--phrase", "-p", "phrases", multiple=True, help="Find this, with no grammar file.")
@options.false_alarms
@click.option("--model", metavar="NAME", help="neural or small. [default: neural]")
@options.dictionary
@sources.device
@sources.rate
@sources.channels
@options.json
@click.argument("audio", required=False)
def command(
    grammar: str | None,
    phrases: tuple[str, ...],
    false_alarms: float | None,
    model: str | None,
    dictionary: str | None,
    device: str | None,
    rate: int | None,
    channels: int,
    as_json: bool,
    audio: str | None,
) -> None:
    """Print each sentence of a grammar that is said, even in the middle of other talk.

    AUDIO is a recording of any length, or - for standard input. Without it, olgm listens to
    standard input if that is a pipe or a file, and otherwise to the microphone.
    """
    if bool(grammar) == bool(phrases):
        raise click.UsageError("give either --grammar or --phrase")
    sources.check_choice(audio, device)
    spotter = Spotter(
        grammar or Grammar.from_phrases(phrases),
        model=model, dictionary=dictionary, false_alarms=false_alarms,
    )  # fmt: skip
    try:
        for start, end, result in spotter.spot(sources.endless(audio, device, rate, channels)):
            print_result(result, f"{start:8.2f} {end:8.2f}", as_json, start=start, end=end)
    except BrokenPipeError:  # the reader has had enough
        discard_output()

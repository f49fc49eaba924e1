"""Results in NIST's CTM format, which sclite reads: one word a line, with its confidence."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from olgm.cli.printing import plain
from olgm.core.result import Result

CHANNEL = "1"
MARGIN = 1e-4  # a scorer takes the logarithm of a confidence, and of 1 less it

option = click.option("--ctm", "as_ctm", is_flag=True, help="Print each word in NIST's CTM.")


def check_alone(as_ctm: bool, as_json: bool) -> None:
    if as_ctm and as_json:
        raise click.UsageError("give --ctm or --json, not both")


def recording_names(paths: Sequence[str]) -> dict[str, str]:
    """Each file's name without its folder and ending, unless two would then be the same."""
    stems = {path: _field(Path(path).stem) for path in paths}
    return stems if len(set(stems.values())) == len(stems) else {path: path for path in paths}


def print_ctm(result: Result, name: str) -> None:
    """A rejected sentence is printed too, after a comment, since each word has its own verdict."""
    for line in _lines(result, _field(name)):
        click.echo(line)


def _lines(result: Result, name: str) -> Iterator[str]:
    if not result.accepted:
        yield f";; {name} rejected: {result.reason}"
    if not result.hypotheses or result.reason == "no_speech":
        return
    for word in result.hypotheses[0].words:
        confidence = min(max(word.confidence or 0.0, MARGIN), 1 - MARGIN)
        times = f"{word.start:.3f} {word.end - word.start:.3f}"
        yield f"{name} {CHANNEL} {times} {_field(word.word)} {confidence:.4f}"


def _field(text: str) -> str:
    return plain("_".join(text.split()))

"""olgm evaluate --spotting"""

import click
import msgspec

from olgm.cli.printing import plain
from olgm.data.manifest import read_manifest
from olgm.errors import OlgmError
from olgm.evaluation.folder import is_plain_folder, list_recordings
from olgm.evaluation.spotting import SpottingSummary, evaluate_spotting
from olgm.recognition.spotting.spotter import Spotter

TAKEN = ("table", "spotting", "grammar", "model", "dictionary", "false_alarms", "as_json")


def run(context: click.Context) -> None:
    """Measure spotting with the options of `olgm evaluate`."""
    table, spotting, grammar, model, dictionary, false_alarms, as_json = map(
        context.params.__getitem__, TAKEN
    )
    if not (spotting and grammar):
        raise click.UsageError("--false-alarms needs --spotting, and that needs --grammar")
    for option in context.command.params:
        source = context.get_parameter_source(str(option.name))
        if option.name not in TAKEN and source == click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[0]} does not go with --spotting")
    spotter = Spotter(grammar, model=model, dictionary=dictionary, false_alarms=false_alarms)
    if is_plain_folder(table):
        clips, labelling = list_recordings(table, spotter.grammar)
        click.echo(plain(labelling), err=True)
    else:
        clips = read_manifest(table)
    try:
        summary = evaluate_spotting(clips, spotter, progress=True)
    except OlgmError as error:
        raise OlgmError(f"{table}: {error}") from error
    click.echo(msgspec.json.encode(summary) if as_json else _described(summary))


def _described(summary: SpottingSummary) -> str:
    rows = [["False alarms an hour", *(f"{rate:g}" for rate in summary.rates), "Best setting"]]
    rows += [
        [curve.filler, *(f"{100 * each.value:.1f}" for each in curve.missed), curve.settings]
        for curve in summary.curves
    ]
    lines = [
        f"{summary.sentences:,} sentences, and {summary.hours:.2f} hours of other talk.",
        f"At --false-alarms {summary.false_alarms:g}, olgm spot missed {summary.missed}. "
        f"False alarms: {summary.alarms:,}.",
        "\nPercent missed with each filler, when its threshold is set on these recordings",
        *(f"{name:20}{''.join(f'{c:>7}' for c in cells)}  {last}" for name, *cells, last in rows),
    ]
    if summary.rates[0] * summary.hours < 1:
        lines.append("The first column allows no alarm at all. Lower rates need more talk.")
    return "\n".join(map(str.rstrip, lines))

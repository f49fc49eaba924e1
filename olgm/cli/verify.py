"""olgm verify"""

import json
from itertools import islice

import click
import numpy as np

from olgm.cli import options
from olgm.cli.printing import plain, print_result
from olgm.data.examples import is_saved_evidence, load_examples
from olgm.data.table import read_columns
from olgm.verifier import Verifier

LINES_AT_ONCE = 4096


@click.command("verify")
@click.argument("table")
@click.option("--verifier", "path", required=True, metavar="FILE", help="A verifier from olgm fit.")
@options.false_accept
@options.json
def command(table: str, path: str, false_accept: float | None, as_json: bool) -> None:
    """Accept or reject each row of a table of scores, or of saved evidence."""
    verifier = Verifier.load(path)
    if false_accept is not None:
        verifier = verifier.at(false_accept=false_accept)
    if is_saved_evidence(table):
        for example in load_examples(table):
            audio = example.clip.audio
            print_result(verifier.verify(example.evidence), audio, as_json, audio=audio)
        return

    ids, values = read_columns(table, verifier.features)
    blank = np.isnan(values[:, 0])
    scores, confidences = verifier.rate(np.nan_to_num(values, copy=False))
    verdicts = (scores <= verifier.threshold) & ~blank
    confidences[blank] = 0.0
    width = min(max(map(len, ids)), 40)

    def line(name: str, accepted: bool, confidence: float) -> str:
        if as_json:
            return json.dumps({"id": name, "accepted": accepted, "confidence": confidence})
        return plain(f"{name:{width}}  {'accepted' if accepted else 'rejected'}  {confidence:.2f}")

    lines = map(line, ids, verdicts.tolist(), confidences.tolist())
    while block := list(islice(lines, LINES_AT_ONCE)):
        click.echo("\n".join(block))

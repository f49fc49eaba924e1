"""Compare rejection methods on every recorded task, and write the results into the manual.

The tables go between the markers in docs/evaluation.md, and the plots beside it.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import click
from rejection_tables import HELD_OUT, TASKS, draw, tables

from olgm import Recognizer, Verifier
from olgm.evaluation import Methods, Summary, evaluate, fit_methods
from olgm.files import write_atomically
from olgm.training import decode_clips, read_manifest

DOCS = Path(__file__).parent.parent / "docs"
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
PADDED_STEP = 6  # with a padded vocabulary, every sixth fit clip is decoded


def run(speech: Path, held_out: Path | None, jobs: int) -> Iterator[tuple[str, Summary]]:
    fitted: dict[str, Methods] = {}
    for task in TASKS:
        click.echo(task.name, err=True)
        folder = speech / "tasks" / task.folder
        recognizer = Recognizer(next(folder.glob(task.grammar)))
        if not task.borrows:
            clips = read_manifest(folder / "fit.csv")[:: PADDED_STEP if task.padded else 1]
            examples = decode_clips(clips, recognizer, jobs)
            fitted[task.name] = fit_methods(examples, recognizer, jobs=jobs)
        methods = fitted["commands" if task.borrows else task.name]
        if task.borrows or task.padded:
            # Fitted on another task it means nothing; on padding it learns that long is wrong.
            others = {name: each for name, each in methods.verifiers.items() if name != "fitted"}
            methods = Methods(others, methods.baselines)
        given = {}
        if held_out and (path := held_out / f"{task.folder}.json").exists():
            given[HELD_OUT] = Verifier.load(path)
        test = decode_clips(read_manifest(folder / "test.csv"), recognizer, jobs)
        yield task.name, evaluate(test, methods, recognizer, verifiers=given, jobs=jobs).summary


def publish(blocks: dict[str, str], page: Path) -> None:
    text = page.read_text("utf-8")
    for name, block in blocks.items():
        markers = rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
        text, found = re.subn(markers, rf"\g<1>\n{block}\n\n\g<2>", text, flags=re.DOTALL)
        if not found:
            raise click.ClickException(f"{page} has no markers for the table {name!r}")
    with write_atomically(page) as file:
        file.write(text.encode())


@click.command(help=__doc__)
@click.option("--speech", type=FOLDER, envvar="OLGM_SPEECH", show_envvar=True, required=True)
@click.option("--held-out", type=FOLDER, help="Verifiers TASK.json, trained without TASK's corpus.")
@click.option("--jobs", default=1, help="Recordings to work on at once.")
def main(speech: Path, held_out: Path | None, jobs: int) -> None:
    results = dict(run(speech, held_out, jobs))
    publish(tables(results), DOCS / "evaluation.md")
    draw(results, DOCS)


if __name__ == "__main__":
    main()

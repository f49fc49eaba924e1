"""What fitting costs on a large table, and what a few recordings add to the shipped verifier."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from olgm import Recognizer, Verifier
from olgm.evaluation.metrics import Verdicts, error_rates
from olgm.training import Example, decode_clips, fit_verifier, read_manifest
from olgm.training.dataset import as_dataset
from olgm.training.folds import assign_folds

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
TASKS = ("commands", "digits-8k")
SIZES = (50, 200, None)
FOLDS = 3
DRAWS = 2


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--rows", default=1_000_000)
def memory(rows: int) -> None:
    """Peak memory of `olgm fit` on a CSV file of 35 scores at full precision."""
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "scores.csv"
        with table.open("w") as file:
            print("id,speaker,label", *(f"s{i}" for i in range(35)), sep=",", file=file)
            for row in range(rows):
                scores = random.normal(0.4 * (row % 2), 1, 35).tolist()
                file.write(f"clip{row},s{row // 200},{row % 2},{','.join(map(repr, scores))}\n")
        command = [sys.executable, "-m", "olgm", "fit", table, "-o", Path(folder) / "v.json"]
        subprocess.run(command, check=True, capture_output=True)
        size = table.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    click.echo(f"### Fitting {rows:,} rows\n")
    click.echo(f"A file of {size / 1e6:,.0f} MB took {peak / 1e6:,.0f} MB at the peak.")


@main.command()
@click.option("--speech", type=FOLDER, envvar="OLGM_SPEECH", show_envvar=True, required=True)
@click.option("--model", help="[default: neural]")
def clips(speech: Path, model: str | None) -> None:
    """Fit on some speakers of each fit.csv and judge on the others. test.csv is not read."""
    click.echo("### Fitting on a few recordings\n\nEach verifier is set to 5%, and judged on other")
    click.echo(
        "speakers of the fit set. With 0 clips it is the shipped one, which has heard them.\n"
    )
    click.echo(
        "| Task | Clips | FAR@5 | right@5 | Accepted impostors | Accepted and right |", nl=False
    )
    click.echo(" Calibration error, % | Fits within 5%, % |")
    click.echo("| --- |" + " ---: |" * 7)
    for task in TASKS:
        folder = speech / "tasks" / task
        recognizer = Recognizer(next(folder.glob("grammar.*")), model=model)
        examples = decode_clips(read_manifest(folder / "fit.csv"), recognizer)
        shipped = recognizer.verifier.at(false_accept=0.05)
        rows = {"0": [rates(shipped, test) for _, test in splits(examples)]}
        for size in SIZES:
            rows[str(size or "all")] = [
                rates(verifier, test)
                for fit, test in splits(examples)
                for verifier in fits(fit, size)
            ]
        for size, figures in rows.items():
            if figures:
                cells = " | ".join(f"{100 * mean:.1f}" for mean in np.mean(figures, axis=0))
                click.echo(f"| {task} | {size} | {cells} |")


def splits(examples: Sequence[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    oov = np.array([example.clip.kind != "valid" for example in examples])
    folds, _ = assign_folds(oov, [example.clip.speaker for example in examples], FOLDS)
    for fold in range(FOLDS):
        fit, test = (np.flatnonzero(side) for side in (folds != fold, folds == fold))
        yield [examples[i] for i in fit], [examples[i] for i in test]


def fits(examples: Sequence[Example], size: int | None) -> Iterator[Verifier]:
    if size is None:
        yield fit_verifier(examples, false_accept=0.05).verifier
    elif size < 0.8 * len(examples):
        for seed in range(DRAWS):
            chosen = np.random.default_rng(seed).choice(len(examples), size, replace=False)
            yield fit_verifier([examples[i] for i in chosen], false_accept=0.05).verifier


def rates(verifier: Verifier, test: Sequence[Example]) -> list[float]:
    dataset = as_dataset(test, verifier)
    metrics = error_rates(dataset.labels, Verdicts.on(dataset, verifier))
    own = metrics.operating
    figures = metrics.far_at_5, metrics.right_at_5, own.far[dataset.labels.impostor_kind], own.right
    values = [rate.value for rate in (*figures, metrics.calibration_error)]
    return [*values, values[2] <= 0.05]


if __name__ == "__main__":
    main()

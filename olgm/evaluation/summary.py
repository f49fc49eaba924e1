"""The outcome of an evaluation, and the tables that show it."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from olgm.evaluation.metrics import HIGH, MEDIUM, Level, Metrics, Verdicts
from olgm.training.labels import Labels
from olgm.training.rates import Rate


class Summary(msgspec.Struct):
    """What `olgm evaluate --json` prints."""

    examples: dict[str, int]  # by kind
    impostors: str  # the kind that FAR@5, right@5, equal error and the curves count
    recognized: float | None  # valid examples whose best hypothesis is right
    bare_cpu: float | None  # seconds for each second of audio, with no rejection
    methods: dict[str, Metrics]
    notes: list[str]


class Case(NamedTuple):
    """One test example, for a person to look up."""

    name: str
    said: str
    heard: str


@dataclass(frozen=True)
class Evaluation:
    """The summary, and behind it each method's verdict on each case."""

    summary: Summary
    cases: list[Case]
    labels: Labels
    verdicts: dict[str, Verdicts]


class Table(NamedTuple):
    """One row a method. Rates are Rates or None; other cells are text."""

    title: str
    header: list[str]
    rows: list[list[Rate | str | None]]


def describe(summary: Summary) -> str:
    """The test data in a sentence or two."""
    counts = ", ".join(f"{count:,} {kind}" for kind, count in summary.examples.items())
    if summary.recognized is None:
        return f"Examples: {counts}."
    return (
        f"Examples: {counts}. With no rejection, {summary.recognized:.1%} of valid ones are right."
    )


def tables(summary: Summary) -> list[Table]:
    """Every figure of the summary, leaving out columns and tables that would be empty."""
    methods = summary.methods.items()
    both_classes = any(metrics.curve for _, metrics in methods)
    overview = Table(
        f"Separating valid from {summary.impostors} (%)" if both_classes else "Overall (%)",
        ["Method", "FAR@5", "right@5", "Equal error", "Calibration error", "Added CPU (ms/s)"],
        [
            [name, m.far_at_5, m.right_at_5, m.equal_error, m.calibration_error, _cpu(m.added_cpu)]
            for name, m in methods
        ],
    )
    levels = {
        "At each method's own threshold (%)": {name: m.operating for name, m in methods},
        f"Medium rejection, at {MEDIUM:.0%} SRR (%)": {name: m.medium for name, m in methods},
        f"High rejection, at {HIGH:.0%} SRR (%)": {name: m.high for name, m in methods},
    }
    every = [overview, *(_level_table(title, level) for title, level in levels.items())]
    return [table for table in map(_filled, every) if len(table.header) > 1]


def _level_table(title: str, levels: dict[str, Level]) -> Table:
    far = [f"FAR {kind}" for kind in next(iter(levels.values())).far]
    return Table(
        title,
        ["Method", "SRR", "Accepted and right", *far, "Error, 1st", "Error, first 3"],
        [
            [name, at.srr, at.right, *at.far.values(), at.error_first, at.error_first_three]
            for name, at in levels.items()
        ],
    )


def _filled(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    rows = [[row[i] for i in kept] for row in table.rows]
    return Table(table.title, [table.header[i] for i in kept], rows)


def _cpu(seconds: float | None) -> str | None:
    return None if seconds is None else f"{1000 * seconds:.2f}"

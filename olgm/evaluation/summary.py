"""The outcome of an evaluation, and the tables that show it."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from olgm.data.examples import Example
from olgm.evaluation.columns import COLUMN
from olgm.evaluation.metrics import HIGH, MEDIUM, Comparison, Level, Metrics, Verdicts
from olgm.evaluation.provenance import Provenance
from olgm.evaluation.words import ByWord
from olgm.training.labels import Labels
from olgm.training.rates import Rate

TABLES = ("overview", "confidence", "differences", "own-threshold", "medium", "high", "words")
CPU = "Added CPU (ms/s)"


class Summary(msgspec.Struct):
    """What `olgm evaluate --json` prints."""

    examples: dict[str, int]  # by kind
    impostors: str  # the kind that FAR@5, right@5, equal error and the curves count
    false_accept: float  # the rate that each method's own threshold aims at
    recognized: float | None  # valid examples whose best hypothesis is right
    bare_cpu: float | None  # seconds for each second of audio, with no rejection
    methods: dict[str, Metrics]
    against_explicit: dict[str, Comparison]  # by figure; with no explicit model, the columns
    by_word: ByWord | None  # where there are transcripts of sentences
    notes: list[str]
    provenance: Provenance


class Case(NamedTuple):
    """One test example, for a person to look up."""

    name: str
    said: str
    heard: str
    example: Example | None = None  # a table of scores has none


@dataclass(frozen=True)
class Evaluation:
    """The summary, and behind it each method's verdict on each case."""

    summary: Summary
    cases: list[Case]
    labels: Labels
    verdicts: dict[str, Verdicts]

    @property
    def featured(self) -> str:
        """The method that is shown in detail: the fitted verifier, if there is one."""
        return list(self.summary.methods)[-1]


class Table(NamedTuple):
    """One row a method. Rates are Rates or None; other cells are text."""

    name: str  # one of TABLES
    title: str
    header: list[str]
    rows: list[list[Rate | str | None]]
    footnote: str = ""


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
    operating, medium, high = (
        {name: getattr(metrics, level) for name, metrics in summary.methods.items()}
        for level in ("operating", "medium", "high")
    )
    own = f"At each method's own threshold, set for {100 * summary.false_accept:g}% FAR (%)"
    every = [
        _overview(summary),
        _confidence(summary),
        _differences(summary),
        _level_table("own-threshold", own, operating),
        _level_table("medium", f"Medium rejection, at {MEDIUM:.0%} SRR (%)", medium),
        _level_table("high", f"High rejection, at {HIGH:.0%} SRR (%)", high),
        *([_words(summary.by_word)] if summary.by_word else []),
    ]
    return [table for table in map(_filled, every) if len(table.header) > 1]


def _overview(summary: Summary) -> Table:
    both_classes = any(metrics.curve for metrics in summary.methods.values())
    return Table(
        "overview",
        f"Separating valid from {summary.impostors} (%)" if both_classes else "Overall (%)",
        ["Method", "FAR@5", "FAR@10", "right@5", "Equal error", "Calibration error", CPU],
        [
            [name, m.far_at_5, m.far_at_10, m.right_at_5, m.equal_error, m.calibration_error,
             _cpu(m.added_cpu)]
            for name, m in summary.methods.items()
        ],
    )  # fmt: skip


def _confidence(summary: Summary) -> Table:
    rows: list[list[Rate | str | None]] = [[n, m.auc, m.nce] for n, m in summary.methods.items()]
    return Table("confidence", "Ranking and confidence (%)", ["Method", "AUC", "NCE"], rows)


def _words(found: ByWord) -> Table:
    return Table(
        "words",
        "By word: finding the wrong ones (%)",
        ["Method", "AUC", "Equal error", "NCE", "AUC, outside the vocabulary"],
        [[name, m.auc, m.equal_error, m.nce, m.unknown_auc] for name, m in found.methods.items()],
        f"Of {found.words:,} heard words, {found.wrong:,} are wrong, and {found.unknown:,} of "
        "those stand for a word outside the vocabulary.",
    )


def _differences(summary: Summary) -> Table:
    figures = summary.against_explicit
    best = "; ".join(f"{figure}: {each.best}" for figure, each in figures.items())
    columns = any(each.best.startswith(COLUMN) for each in figures.values())
    return Table(
        "differences",
        f"Paired difference from the best {'column' if columns else 'explicit model'} (points)",
        ["Method", *figures],
        [[name, *(c.differences.get(name) for c in figures.values())] for name in summary.methods],
        f"The best is chosen on the test data, which favours it. {best}.",
    )


def _level_table(name: str, title: str, levels: dict[str, Level]) -> Table:
    far = [f"FAR {kind}" for kind in next(iter(levels.values())).far]
    return Table(
        name,
        title,
        ["Method", "SRR", "Accepted and right", *far, "Error, 1st", "Error, first 3"],
        [
            [method, at.srr, at.right, *at.far.values(), at.error_first, at.error_first_three]
            for method, at in levels.items()
        ],
    )


def _filled(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    rows = [[row[i] for i in kept] for row in table.rows]
    return table._replace(header=[table.header[i] for i in kept], rows=rows)


def _cpu(seconds: float | None) -> str | None:
    return None if seconds is None else f"{1000 * seconds:z.2f}"


def percent(share: float) -> str:
    """A share as every table prints it."""
    return f"{100 * share:z.1f}"

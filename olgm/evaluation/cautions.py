"""Why some of an evaluation's figures say less than they seem to."""

from collections.abc import Iterator, Mapping

import numpy as np

from olgm.evaluation.metrics import FEWEST_SPEAKERS, MEDIUM, Metrics, Verdicts
from olgm.evaluation.provenance import Provenance
from olgm.training.labels import Labels

FEW_IMPOSTORS = 60  # with fewer, a true rate of 5% may well show as none
WIDE = 0.9  # an interval that spans so much says nothing


def cautions(labels: Labels, verdicts: Mapping[str, Verdicts], run: Provenance) -> Iterator[str]:
    if 0 < (count := int(labels.impostors.sum())) < FEW_IMPOSTORS:
        yield (
            f"The figures of false accepts rest on only {count} {labels.impostor_kind} examples, "
            f"and their intervals may be too narrow; use {FEW_IMPOSTORS} or more."
        )
    if run.fit and run.fit.fingerprint == run.test.fingerprint:
        yield "The methods were fitted on the test data, which flatters them; give no fit set."
    elif run.fit and (shared := set(run.fit.speakers) & set(run.test.speakers)):
        yield (
            f"{len(shared):,} of the {len(run.test.speakers):,} test speakers are in the fit set "
            "too, so new speakers may fare worse."
        )
    if labels.valid.any() and labels.impostors.any():
        lost = {name: np.isinf(v.scores[labels.valid]).mean() for name, v in verdicts.items()}
        if over := [f"{name} ({share:.1%})" for name, share in lost.items() if share > MEDIUM]:
            yield (
                "These methods reject a share of the valid examples at any threshold, and a figure "
                f"for a lower SRR is read at that share: {'; '.join(over)}."
            )


def wide_intervals(
    labels: Labels, verdicts: Mapping[str, Verdicts], metrics: Mapping[str, Metrics]
) -> Iterator[str]:
    """One note for each cause of an interval that spans nearly everything."""
    causes: dict[str, list[str]] = {}
    for name, each in metrics.items():
        figures = {"FAR@5": each.far_at_5, "FAR@10": each.far_at_10, "right@5": each.right_at_5}
        if wide := [f for f, rate in figures.items() if rate and rate.high - rate.low > WIDE]:
            cause = _cause(labels, verdicts[name])
            causes.setdefault(cause, []).append(f"{name} ({', '.join(wide)})")
    for cause, names in causes.items():
        yield f"Some intervals span nearly everything, since {cause}: {'; '.join(names)}."


def _cause(labels: Labels, verdicts: Verdicts) -> str:
    valid, impostors = verdicts.scores[labels.valid], verdicts.scores[labels.impostors]
    if (fewer := min(len(valid), len(impostors))) * MEDIUM < 1:
        return f"one class has only {fewer} examples, so a single one sets the threshold"
    drawn = "speakers" if len(set(labels.speakers)) >= FEWEST_SPEAKERS else "examples"
    if np.isinf(valid).any():
        return (
            "some valid examples are rejected at any threshold, and in a resample of the "
            f"{drawn} that has too many of those, the threshold lets everything through"
        )
    return (
        "a few examples score like the far end of the other class, and the threshold leaps there "
        f"in a resample of the {drawn} that has enough of them"
    )

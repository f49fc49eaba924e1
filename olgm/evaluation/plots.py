"""Plots. Each `plot_` function draws on the axes that it is given."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from olgm.arrays import Doubles
from olgm.errors import OlgmError
from olgm.evaluation.gaps import PER_WORD
from olgm.evaluation.metrics import CurvePoint, Verdicts, confidence_bins
from olgm.evaluation.summary import Evaluation
from olgm.files import StrPath, write_atomically
from olgm.simulation import Point
from olgm.training.labels import Labels

DET_FLOOR = 0.0025  # lower rates are drawn here, or a perfect method would have no curve
DET_TICKS = (0.5, 2, 5, 10, 20, 40, 60, 80, 95)
# By the start of a method's name, so that it looks the same in every plot.
STYLES = {
    "on-line": ("#999999", ":"),
    "LDA on d and h": ("#009e73", "-"),
    "LDA on d": ("#009e73", ":"),
    "LDA on h": ("#009e73", "--"),
    "garbage HMM": ("#cc79a7", "--"),
    "phone loop": ("#d55e00", "--"),
    "bigram": ("#e69f00", "--"),
    "trigram": ("#8c6d31", "--"),
    "best explicit": ("#e69f00", "--"),
    "shipped": ("#0072b2", "-"),
    "fitted": ("#000000", "-"),
}
OTHER_COLOURS = ("#56b4e9", "#882255", "#44aa99", "#332288", "#ddcc77", "#aa4499")
KIND_COLOURS = {"valid": "#0072b2", "near-miss": "#009e73", "noise": "#777777"}
OOV_COLOUR = "#d55e00"


def plot_det(ax: Axes, curves: Mapping[str, Sequence[CurvePoint]]) -> None:
    """False accepts against false rejects, on normal deviate scales. Lower left is better."""

    def deviates(rates: Sequence[float]) -> Doubles:
        return np.asarray(ndtri(np.clip(rates, DET_FLOOR, 1 - 1e-4)))

    others = cycle((colour, dashes) for dashes in ("--", ":", "-") for colour in OTHER_COLOURS)
    for name, curve in curves.items():
        known = [style for key, style in STYLES.items() if name.startswith(key)]
        colour, dashes = known[0] if known else next(others)
        dashes = "-." if name.endswith(PER_WORD) else dashes
        accepts = deviates([1 - point.detection_rate for point in curve])
        rejects = deviates([point.srr for point in curve])
        ax.plot(accepts, rejects, dashes, color=colour, label=_literal(name))
    ticks, limits = deviates([tick / 100 for tick in DET_TICKS]), ndtri([0.002, 0.97])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in DET_TICKS])
    ax.set(xlim=limits, ylim=limits, xlabel="False accepts (%)", ylabel="Valid rejected (%)")
    ax.grid(alpha=0.3)


def plot_errors(ax: Axes, curve: Sequence[CurvePoint]) -> None:
    """Both errors and their sum against the threshold: Figure 2 of Caminero et al."""
    thresholds = [point.threshold for point in curve]
    accepts = np.array([1 - point.detection_rate for point in curve])
    rejects = np.array([point.srr for point in curve])
    ax.plot(thresholds, rejects, color=KIND_COLOURS["valid"], label="valid rejected")
    ax.plot(thresholds, accepts, color=OOV_COLOUR, label="false accepts")
    ax.plot(thresholds, accepts + rejects, color="black", label="sum")
    ax.set(xlabel="Threshold", ylabel="Error", ylim=(0, 1.1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend_above(ax)


def plot_histograms(ax: Axes, labels: Labels, scores: Doubles) -> None:
    """The finite scores of each kind, with outliers in the end bins."""
    finite = np.isfinite(scores)
    if not finite.any():
        return
    low, high = np.quantile(scores[finite], [0.005, 0.995])
    bins = int(np.clip(np.sqrt(2 * finite.sum()), 10, 40))
    edges = np.histogram_bin_edges(scores[finite], bins, (low, high))
    for kind, count in labels.counts.items():
        chosen = np.clip(scores[finite & (labels.kinds == kind)], edges[0], edges[-1])
        shares = np.histogram(chosen, edges)[0] / count
        colour = KIND_COLOURS.get(kind, OOV_COLOUR)
        ax.stairs(shares, edges, fill=True, alpha=0.5, color=colour, label=kind)
    ax.set(xlabel="Score (larger rejects)", ylabel="Share of the kind")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _legend_above(ax)


def plot_reliability(ax: Axes, labels: Labels, verdicts: Verdicts) -> None:
    """How often a confidence comes true. A dot's area is its share of the examples."""
    bins = [members for members in confidence_bins(verdicts.confidence).T if members.any()]
    stated = [verdicts.confidence[members].mean() for members in bins]
    seen = [labels.right[members].mean() for members in bins]
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.plot(stated, seen, color="black", linewidth=0.8)
    ax.scatter(stated, seen, [5 + 400 * members.mean() for members in bins], color="#0072b2")
    ax.set(xlabel="Confidence", ylabel="Share that is right")


def plot_detection(
    ax: Axes, predicted: Sequence[Point], measured: Mapping[str, Sequence[Point]] | None = None
) -> None:
    """Unknown words detected against word accuracy: Figure 3 of Kai and Nakagawa."""
    for name, curve in {"simulated": predicted, **(measured or {})}.items():
        accuracy = [point.word_accuracy for point in curve]
        detection = [point.detection_rate for point in curve]
        ax.plot(accuracy, detection, "-" if curve is predicted else "--", label=_literal(name))
    ax.set(xlabel="Word accuracy after rejection", ylabel="Unknown words detected")
    ax.set(xlim=(0, 1), ylim=(0, 1.01))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    ax.legend(loc="lower left")


def det_figure(evaluation: Evaluation) -> Figure | None:
    """Every method's DET curve. There is none for examples of one class."""
    curves = {name: m.curve for name, m in evaluation.summary.methods.items() if m.curve}
    if not curves:
        return None
    figure = Figure((8.5, 5.5), layout="constrained")
    plot_det(figure.add_subplot(), curves)
    figure.legend(loc="outside right upper")
    return figure


def scores_figure(evaluation: Evaluation, method: str) -> Figure:
    """One method's error against threshold, score histograms and reliability."""
    figure = Figure((12, 3))
    spacing = {"left": 0.06, "right": 0.99, "bottom": 0.17, "top": 0.89, "wspace": 0.27}
    errors, histograms, reliability = figure.subplots(1, 3, gridspec_kw=spacing)
    verdicts = evaluation.verdicts[method]
    plot_errors(errors, evaluation.summary.methods[method].curve)
    plot_histograms(histograms, evaluation.labels, verdicts.scores)
    plot_reliability(reliability, evaluation.labels, verdicts)
    errors.set_xlim(histograms.get_xlim())
    return figure


def save_figure(figure: Figure, path: StrPath) -> None:
    """Write a figure in the format that the file's name gives."""
    kind = Path(path).suffix[1:].lower()
    if kind not in ("png", "svg", "pdf"):
        raise OlgmError(f"{path}: unknown kind of picture; end the name in .png, .svg or .pdf")
    # Publishers refuse Type 3 fonts, which are matplotlib's default.
    with write_atomically(path) as file, rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=110)


def _legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False,
        fontsize="small", handlelength=1.2, columnspacing=1,
    )  # fmt: skip


def _literal(name: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return name.replace("$", r"\$")

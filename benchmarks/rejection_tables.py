"""The tasks of the rejection benchmark, and the tables and plots made from its results."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from olgm.evaluation import Summary, plots
from olgm.evaluation.metrics import Metrics
from olgm.simulation import Point, Simulator, detection_at
from olgm.training.rates import Rate

Results = dict[str, Summary]


class Task(NamedTuple):
    name: str
    folder: str
    grammar: str = "grammar.*"
    padded: bool = False  # its vocabulary has words that nobody says
    borrows: bool = False  # it has no fit set with both classes, and uses that of commands


FITTED = ["commands", "numbers", "digits-8k", "coffee-near-miss"]
PADDED = {f"{size:,} words": size for size in (89, 448, 955, 2000)}
VOCABULARIES = {"commands": 10, "digits-8k": 5, "words": 400, **PADDED}
TASKS = [
    *(Task(name, name) for name in FITTED),
    *(Task(name, name, borrows=True) for name in ("words", "coffee", "talk")),
    *(Task(name, "commands", f"grammar-{n}.txt", padded=True) for name, n in PADDED.items()),
]
EXPLICIT = ("garbage HMM", "phone loop", "bigram loop", "trigram loop")
PAPER, HELD_OUT = "LDA on d and h", "held out"
ACCURACY_LOSS = 0.05  # where the simulator's detection rates are read


def tables(results: Results) -> dict[str, str]:
    """Markdown for each pair of markers."""
    return {
        "tasks": task_table(results),
        "margins": margin_table(results),
        "methods": by_method(results, [*FITTED, "words"], pair),
        "vocabularies": by_method(results, list(PADDED), pair),
        "equal-error": by_method(
            results, [*FITTED, "words", *PADDED], lambda m: percent(m.equal_error)
        ),
        "shipped": operating_table(results, "shipped"),
        "held-out": operating_table(results, HELD_OUT),
        "fitted": operating_table(results, "fitted"),
        "paper": paper_table(results),
        "cost": cost_table(results),
        "simulator": simulator_table(results),
    }


def percent(rate: Rate | float | None) -> str:
    return "" if rate is None else f"{100 * (rate.value if isinstance(rate, Rate) else rate):.1f}"


def interval(rate: Rate | None) -> str:
    if rate is None or rate.low == rate.high:
        return percent(rate)
    return f"{percent(rate)} ({100 * rate.low:.0f}\N{EN DASH}{100 * rate.high:.0f})"


def pair(metrics: Metrics) -> str:
    return f"{percent(metrics.far_at_5)} / {percent(metrics.right_at_5)}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def by_method(results: Results, tasks: Sequence[str], cell: Callable[[Metrics], str]) -> str:
    names = dict.fromkeys(name for task in tasks for name in results[task].methods)
    rows = (
        [name, *(cell(m) if (m := results[task].methods.get(name)) else "" for task in tasks)]
        for name in names
    )
    return markdown(["Method", *tasks], rows)


def task_table(results: Results) -> str:
    def row(task: str, summary: Summary) -> list[str]:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in summary.examples.items())
        return [task, counts, percent(summary.recognized)]

    return markdown(["Task", "Test clips", "Recognized"], map(row, results, results.values()))


def margin_table(results: Results) -> str:
    def row(task: str) -> list[str]:
        methods = results[task].methods
        name = "fitted" if task in FITTED else "shipped"
        far, right = (
            {name: getattr(methods[name], key) for name in (name, *EXPLICIT)}
            for key in ("far_at_5", "right_at_5")
        )
        lowest = min(EXPLICIT, key=lambda name: far[name].value)
        highest = max(EXPLICIT, key=lambda name: right[name].value)
        cells = far[name], far[lowest], right[name], right[highest]
        return [f"{task}, {name}", *map(interval, cells)]

    header = ["Task and verifier", "FAR@5", "Best explicit", "right@5", "Best explicit"]
    return markdown(header, map(row, [*FITTED, "words"]))


def operating_table(results: Results, method: str) -> str:
    kinds = ("speech", "near-miss", "noise")

    def row(task: str, metrics: Metrics) -> list[str]:
        rates = [metrics.operating.right, *map(metrics.operating.far.get, kinds)]
        return [task, *map(interval, rates), percent(metrics.calibration_error)]

    rows = [row(task, s.methods[method]) for task, s in results.items() if method in s.methods]
    header = ["Task", "Accepted and right", *(f"FAR {kind}" for kind in kinds), "Calibration error"]
    return markdown(header, rows) if rows else "Not measured: the run had no `--held-out`."


def paper_table(results: Results) -> str:
    def rates(m: Metrics) -> list[Rate | None]:
        return [
            rate
            for level in (m.medium, m.high)
            for rate in (level.far["speech"], level.error_first, level.error_first_three)
        ]

    def row(task: str) -> list[str]:
        methods = results[task].methods
        explicit = methods["garbage HMM" if task == "numbers" else "phone loop"]
        pairs = zip(rates(explicit), rates(methods[PAPER]), strict=True)
        return [task, *(f"{percent(first)} / {percent(second)}" for first, second in pairs)]

    errors = ["Error, 1st", "Error, first 3"]
    header = ["Task", "FAR at SRR 5%", *errors, "FAR at SRR 15%", *errors]
    return markdown(header, map(row, ["numbers", "commands", *PADDED]))


def cost_table(results: Results) -> str:
    tasks = ["commands", "numbers", *PADDED]
    added = by_method(results, tasks, lambda m: f"{1000 * m.added_cpu:z.1f}")
    bare = " | ".join(f"{1000 * results[task].bare_cpu:.1f}" for task in tasks)
    return f"{added}\n| *added to* | {bare} |"


def predicted(results: Results, task: str, offset: float) -> list[Point]:
    return Simulator(results[task].recognized, VOCABULARIES[task], offset=offset).run().curve


def simulator_table(results: Results) -> str:
    def row(task: str) -> list[str]:
        measured = results[task].methods["phone loop"].curve
        curves = predicted(results, task, 0), predicted(results, task, 20), measured
        left = results[task].recognized - ACCURACY_LOSS
        return [task, *(percent(detection_at(curve, left)) for curve in curves)]

    header = ["Task", "Predicted", "Predicted with C0 = 20", "Measured"]
    return markdown(header, map(row, VOCABULARIES))


def draw(results: Results, folder: Path) -> None:
    shown = ("on-line garbage", PAPER, "garbage HMM", "phone loop", "shipped", HELD_OUT, "fitted")
    figure = Figure((11, 7.6), layout="constrained")
    for ax, task in zip(figure.subplots(2, 3).flat, [*FITTED, "words", "448 words"], strict=True):
        methods = results[task].methods
        plots.plot_det(ax, {name: methods[name].curve for name in shown if name in methods})
        ax.set_title(task)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    plots.save_figure(figure, folder / "det.png")

    figure = Figure((11, 3.4), layout="constrained")
    for ax, task in zip(figure.subplots(1, 3), ["commands", "448 words", "words"], strict=True):
        measured = {"phone loop": results[task].methods["phone loop"].curve}
        plots.plot_detection(ax, predicted(results, task, 20), measured)
        ax.set_title(task)
    plots.save_figure(figure, folder / "detection.png")

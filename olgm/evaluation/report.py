"""One self-contained HTML page for an evaluation."""

import base64
import io
from importlib.resources import files
from typing import NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from olgm.evaluation import plots
from olgm.evaluation.summary import Case, Evaluation, describe, tables
from olgm.files import StrPath, write_atomically

MISTAKES = 15  # listed of each sort


class _Mistake(NamedTuple):
    case: Case
    kind: str
    confidence: float


def write_report(evaluation: Evaluation, path: StrPath, title: str = "Rejection methods") -> None:
    """Write the page. It loads nothing and runs no script, and users' text is escaped."""
    summary = evaluation.summary
    source = files(__package__).joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    judged = list(summary.methods)[-1]  # the fitted verifier, if there is one
    page = template.render(
        title=title,
        description=describe(summary),
        summary=summary,
        tables=tables(summary),
        det=_det(evaluation),
        details={name: _details(evaluation, name) for name in summary.methods},
        judged=judged,
        mistakes=_mistakes(evaluation, judged),
    )
    with write_atomically(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _det(evaluation: Evaluation) -> str | None:
    curves = {name: m.curve for name, m in evaluation.summary.methods.items() if m.curve}
    if not curves:
        return None
    figure = Figure((8.5, 6), layout="constrained")
    plots.plot_det(figure.add_subplot(), curves)
    figure.legend(loc="outside right upper")
    return _embedded(figure)


def _details(evaluation: Evaluation, method: str) -> str:
    figure = Figure((12, 3))
    spacing = {"left": 0.06, "right": 0.99, "bottom": 0.17, "top": 0.89, "wspace": 0.27}
    errors, histograms, reliability = figure.subplots(1, 3, gridspec_kw=spacing)
    verdicts = evaluation.verdicts[method]
    plots.plot_errors(errors, evaluation.summary.methods[method].curve)
    plots.plot_histograms(histograms, evaluation.labels, verdicts.scores)
    plots.plot_reliability(reliability, evaluation.labels, verdicts)
    errors.set_xlim(histograms.get_xlim())
    return _embedded(figure)


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def _mistakes(evaluation: Evaluation, method: str) -> dict[str, list[_Mistake]]:
    labels, verdicts = evaluation.labels, evaluation.verdicts[method]
    surest_first = np.argsort(verdicts.scores, kind="stable")
    sorts = {
        "Accepted but wrong": (surest_first, verdicts.accepted & ~labels.right),
        "Right but rejected": (surest_first[::-1], ~verdicts.accepted & labels.right),
    }
    return {
        f"{name} ({mistaken.sum():,} in all)": [
            _Mistake(evaluation.cases[i], str(labels.kinds[i]), float(verdicts.confidence[i]))
            for i in order[mistaken[order]][:MISTAKES]
        ]
        for name, (order, mistaken) in sorts.items()
    }

"""An evaluation as files for a paper: tables, figures and every example's scores."""

import csv
import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from matplotlib.figure import Figure

from olgm.errors import OlgmError
from olgm.evaluation import plots
from olgm.evaluation.summary import CPU, TABLES, Evaluation, Table, percent, tables
from olgm.files import MEGABYTE, StrPath, read_bytes, unreadable, write_atomically
from olgm.training.rates import Rate

FILES = (
    "summary.json",
    "clips.csv",
    *(f"{name}.{kind}" for name in TABLES for kind in ("csv", "tex")),
    *(f"{name}.{kind}" for name in ("det", "scores") for kind in ("pdf", "svg")),
)
RECORD = ".olgm-export.json"  # the checksum of each file that was written
FORMULA_SIGNS = ("=", "+", "-", "@")
LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # or the \\ before a row would read them
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}

Row = Sequence[str | float | None]


def check_folder(folder: StrPath) -> None:
    """Refuse a folder in which an export would replace a file that none wrote, or an edited one."""
    written = _written(folder)
    for name in FILES:
        if (path := Path(folder, name)).exists() and written.get(name) != _checksum(path):
            raise OlgmError(
                f"{path}: an export would replace it, but did not write it as it is now; move "
                "it, or export to another folder"
            )


def export(evaluation: Evaluation, folder: StrPath) -> None:
    """Write those of FILES that the evaluation has content for, into a folder that exists.

    The rest of an earlier export is removed, so that it is not taken for a part of this one.
    """
    check_folder(folder)
    written, stale = _written(folder), set(FILES)
    for name, content in _contents(evaluation):
        path = Path(folder, name)
        if isinstance(content, str):
            _write(path, content)
        else:
            plots.save_figure(content, path)
        written[name] = _checksum(path)
        _write(Path(folder, RECORD), msgspec.json.encode(written).decode())
        stale.remove(name)
    for name in stale:
        Path(folder, name).unlink(missing_ok=True)


def _contents(evaluation: Evaluation) -> Iterator[tuple[str, str | Figure]]:
    yield "summary.json", msgspec.json.encode(evaluation.summary).decode() + "\n"
    yield "clips.csv", _csv(_clip_rows(evaluation))
    for table in tables(evaluation.summary):
        yield f"{table.name}.csv", _csv(_table_rows(table))
        yield f"{table.name}.tex", _latex(table)
    figures = {
        "det": plots.det_figure(evaluation),
        "scores": plots.scores_figure(evaluation, evaluation.featured),
    }
    for name, figure in figures.items():
        if figure:
            yield from ((f"{name}.{kind}", figure) for kind in ("pdf", "svg"))


def _written(folder: StrPath) -> dict[str, str]:
    if not (path := Path(folder, RECORD)).exists():
        return {}
    try:
        return msgspec.json.decode(read_bytes(path, MEGABYTE), type=dict[str, str])
    except msgspec.DecodeError as error:
        raise OlgmError(f"{path}: not an export's record; export to another folder") from error


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(path, error) from error


def _write(path: Path, text: str) -> None:
    with write_atomically(path) as file:
        file.write(text.encode("utf-8", "replace"))


def _clip_rows(evaluation: Evaluation) -> Iterator[Row]:
    labels, verdicts = evaluation.labels, evaluation.verdicts
    own = [f"{name}: {what}" for name in verdicts for what in ("score", "confidence", "accepted")]
    yield ["example", "speaker", "kind", "said", "heard", "right", *own]
    for i, case in enumerate(evaluation.cases):
        yield [
            *(case.name, labels.speakers[i], str(labels.kinds[i]), case.said, case.heard),
            int(labels.right[i]) if labels.judged else None,
            *(
                number
                for each in verdicts.values()
                for number in (each.scores.item(i), each.confidence.item(i), int(each.accepted[i]))
            ),
        ]


def _table_rows(table: Table) -> Iterator[Row]:
    """Each rate takes three columns: itself and the ends of its interval."""
    ends = [("",) if name in ("Method", CPU) else ("", " low", " high") for name in table.header]
    yield [name + end for name, own in zip(table.header, ends, strict=True) for end in own]
    for method, *cells in table.rows:
        row: list[str | float | None] = [str(method)]
        for cell, own in zip(cells, ends[1:], strict=True):
            if isinstance(cell, Rate):
                row += [round(100 * share, 3) for share in (cell.value, cell.low, cell.high)]
            else:
                row += [float(cell) if cell else None] * len(own)
        yield row


def _csv(rows: Iterable[Row]) -> str:
    """Text is quoted, and gets an apostrophe where a spreadsheet would take it for a formula."""

    def literal(cell: str | float | None) -> str | float | None:
        risky = isinstance(cell, str) and cell.lstrip().startswith(FORMULA_SIGNS)
        return f"'{cell}" if risky else cell

    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(literal, row) for row in rows)
    return text.getvalue()


def _latex(table: Table) -> str:
    """A tabular for the booktabs package, to put in a table of one's own."""
    cells: list[Sequence[Rate | str | None]] = [table.header, *table.rows]
    header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in cells)
    lines = [
        f"% {table.title}, with 95% intervals. {table.footnote}".rstrip(),
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Rate | str | None) -> str:
    if isinstance(cell, Rate):
        value, low, high = map(percent, (cell.value, cell.low, cell.high))
        return rf"${value}$ {{\scriptsize$[{low}, {high}]$}}"
    return "".join(LATEX.get(c, c) if c.isprintable() else " " for c in cell or "")

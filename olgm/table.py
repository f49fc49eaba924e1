"""Tables of scores from any recognizer: one row an utterance, one column a score."""

import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from olgm.arrays import MAX_SCORE, Bools, Doubles
from olgm.errors import OlgmError
from olgm.files import StrPath
from olgm.rows import Row, cell_text, read_rows

COLUMNS = ("label", "id", "speaker")
LABELS = {
    **dict.fromkeys(["valid", "true", "1", "1.0"], True),
    **dict.fromkeys(["oov", "false", "0", "0.0"], False),
}
MAX_ROWS = 10_000_000
MAX_CELLS = 200_000_000

ROW_NUMBERS = re.compile(r"|Unnamed: \d+")  # the names under which pandas saves its index
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class ScoreTable:
    """`values` has the shape (rows, features). An unknown speaker is empty."""

    features: tuple[str, ...]
    values: Doubles
    valid: Bools
    ids: list[str]
    speakers: list[str]


def read_table(path: StrPath) -> ScoreTable:
    """Read labelled scores. Each column but `label`, `id` and `speaker` is a feature."""
    rows = read_rows(path, "label", COLUMNS, MAX_ROWS)
    first = next(rows)
    features = [n for n in first[1] if n not in COLUMNS and not ROW_NUMBERS.fullmatch(n)]
    if not features:
        raise OlgmError(f"{path}: no column of scores; add at least one beside 'label'")
    numbers, valid, ids, speakers = _Numbers(path, features), [], [], []
    expected = {*first[1], *COLUMNS}
    for line, row in chain([first], rows):
        if not expected.issuperset(row):
            raise OlgmError(
                f"{path}, line {line}, column {min(row.keys() - expected)!r}: the first row "
                "lacks it; give every row the same scores"
            )
        label = cell_text(row, "label")
        if label.casefold() not in LABELS:
            raise OlgmError(
                f"{path}, line {line}, column 'label': unknown label {label!r}; "
                "use valid or oov (or 1 and 0, or true and false)"
            )
        valid.append(LABELS[label.casefold()])
        numbers.add(line, row)
        ids.append(cell_text(row, "id") or str(len(valid)))
        speakers.append(cell_text(row, "speaker"))
    return ScoreTable(tuple(features), numbers.matrix(), np.array(valid), ids, speakers)


def read_scores(path: StrPath, features: Sequence[str]) -> tuple[list[str], Doubles]:
    """Read each row's id and just these columns, in any order and case. No label is needed."""
    names = [name.casefold() for name in features]
    numbers, ids = _Numbers(path, names), list[str]()
    for line, row in read_rows(path, names[0], {"id", *names}, MAX_ROWS):
        if not ids and (missing := [name for name in names if name not in row]):
            raise OlgmError(
                f"{path}: no column named {', '.join(map(repr, missing))}; "
                "give the scores that the verifier was fitted on"
            )
        numbers.add(line, row)
        ids.append(cell_text(row, "id") or str(len(ids) + 1))
    return ids, numbers.matrix()


class _Numbers:
    """Collects cells at eight bytes each, and notes whether commas in them can be trusted."""

    def __init__(self, path: StrPath, columns: Sequence[str]) -> None:
        self.path, self.columns = path, columns
        self.cells = array("d")
        self.first_comma = ""  # where it is, for a message
        self.decimal_comma = self.decimal_point = False

    def add(self, line: int, row: Row) -> None:
        cells = [row.get(name) for name in self.columns]
        try:
            numbers = list(map(float, cells))  # type: ignore[arg-type]
            plain = sum(map(abs, numbers)) < MAX_SCORE
        except (TypeError, ValueError, OverflowError):
            plain = False
        if not plain:
            numbers = [self._parse(line, name, cell_text(row, name)) for name in self.columns]
        self.decimal_point = self.decimal_point or any("." in str(cell) for cell in cells)
        self.cells.extend(numbers)
        if len(self.cells) > MAX_CELLS:
            raise OlgmError(f"{self.path}: more than the limit of {MAX_CELLS:,} scores; sample it")

    def matrix(self) -> Doubles:
        if self.first_comma and (self.decimal_point or not self.decimal_comma):
            raise OlgmError(
                f"{self.first_comma} may hold a decimal comma or a thousands separator; "
                "write numbers with a decimal point and no separators"
            )
        return np.frombuffer(self.cells).reshape(-1, len(self.columns))

    def _parse(self, line: int, column: str, cell: str) -> float:
        where = f"{self.path}, line {line}, column {column!r}: {cell!r}"
        text = cell.replace("\N{MINUS SIGN}", "-")
        if "," in text:
            self.first_comma = self.first_comma or where
            self.decimal_comma = self.decimal_comma or not THOUSANDS.fullmatch(text)
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not abs(number) < MAX_SCORE:
            raise OlgmError(
                f"{where} is not a finite number; write a plain one, or remove the row or column"
            )
        return number

"""Rows of a CSV, TSV, Excel or JSON Lines file, as people and scripts really save them."""

import codecs
import csv
import io
import re
import sys
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from olgm.data.workbook import read_sheets
from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, encoding_of, unreadable

Row = dict[str, Any]

MAX_LINE = 16 * MEGABYTE
MAX_COLUMNS = 1_000
MAX_TITLE_LINES = 50
SEPARATORS = ",\t;|"
JSON_LIST = re.compile(r"\[\s*(\{|$)")
NOT_FINITE = re.compile(r'"([^"]{1,100})": ?(NaN|-?Infinity)')


class MissingColumnError(OlgmError):
    """No line near the top names the column that was asked for."""


def read_rows(
    path: StrPath, key: str, known: Collection[str], limit: int
) -> Iterator[tuple[int, Row]]:
    """Yield each row with its line number, one at a time, so that no file is held whole.

    The header is the first line that names the column `key`. Columns in `known` are matched in
    any case and come back as they are spelled there. More than `limit` rows are refused.
    """
    is_workbook = Path(path).is_file() and zipfile.is_zipfile(path)
    rows = (_sheet_rows if is_workbook else _text_rows)(path, key, known)
    count = 0
    for count, row in enumerate(rows, 1):
        if count > limit:
            raise OlgmError(f"{path}: more than the limit of {limit:,} rows; use a sample of them")
        yield row
    if not count:
        raise OlgmError(f"{path}: no rows under the header; add one for each example")


def has_column(path: StrPath, name: str) -> bool:
    """Whether the file can be read as rows that have this column."""
    try:
        return name in next(read_rows(path, name, [name], 1))[1]
    except OlgmError:
        return False


def read_lines(path: StrPath) -> Iterator[str]:
    """The lines of a text file with their endings, decoded as `files.read_text` would."""
    try:
        with Path(path).open("rb") as file:
            blocks = iter(lambda: file.read(MEGABYTE), b"")
            rest = ""
            for text in codecs.iterdecode(blocks, encoding_of(file.peek(2))):
                *whole, rest = io.StringIO(rest + text, newline="").readlines()
                yield from whole
                if len(rest) > MAX_LINE:
                    raise OlgmError(
                        f"{path}: a line passes the limit of {MAX_LINE // MEGABYTE} MB; "
                        "write one row a line"
                    )
            yield rest
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeError as error:
        raise OlgmError(f"{path}: not UTF-8 text; save it with the UTF-8 encoding") from error


def cell_text(row: Row, column: str) -> str:
    """A cell as trimmed text; empty if it is missing."""
    value = row.get(column)
    return "" if value is None else str(value).strip()


def speaker_name(row: Row, column: str = "speaker") -> str:
    """In lower case, or "Ann" could be tested on what "ann" was fitted on."""
    return sys.intern(unicodedata.normalize("NFKC", cell_text(row, column)).casefold())


def _sheet_rows(path: StrPath, key: str, known: Collection[str]) -> Iterator[tuple[int, Row]]:
    with read_sheets(path) as sheets:
        tables = {}
        for title, sheet in sheets.items():
            records = enumerate(sheet, 1)
            for header in islice(records, MAX_TITLE_LINES):
                if _names(header[1], key):
                    tables[title] = chain([header], records)
                    break
        if not tables:
            raise _no_header(path, key)
        if len(tables) > 1:
            raise OlgmError(
                f"{path}: the sheets {', '.join(map(repr, tables))} each have a column {key!r}; "
                "save the one to use by itself"
            )
        yield from _named_rows(path, tables.popitem()[1], known, "give each column a name")


def _text_rows(path: StrPath, key: str, known: Collection[str]) -> Iterator[tuple[int, Row]]:
    lines = read_lines(path)
    head = list(islice(lines, MAX_TITLE_LINES))
    skipped, separator = _find_start(path, head, key)
    lines = chain(head[skipped:], lines)
    if separator is None:
        return _json_rows(path, lines, skipped, known)
    advice = f"put quotes around a cell that holds {separator!r}"
    return _named_rows(path, _records(path, lines, skipped, separator), known, advice)


def _json_rows(
    path: StrPath, lines: Iterable[str], skipped: int, known: Collection[str]
) -> Iterator[tuple[int, Row]]:
    decoder = msgspec.json.Decoder(Row)
    keys: list[str] = []
    names: list[str] = []
    for number, line in enumerate(lines, skipped + 1):
        if not line.strip():
            continue
        try:
            row = decoder.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            if found := NOT_FINITE.search(line):  # Python writes these, though JSON has none
                raise OlgmError(
                    f"{path}, line {number}, column {found[1]!r}: {found[2]} is not a finite "
                    "number; write a plain one, or remove the row"
                ) from error
            raise OlgmError(f"{path}, line {number}: {error}; write one object a line") from error
        if list(row) != keys:
            keys, names = list(row), _column_names(path, list(row), known)
        yield number, dict(zip(names, row.values(), strict=True))


def _named_rows(
    path: StrPath, records: Iterator[tuple[int, list[str]]], known: Collection[str], advice: str
) -> Iterator[tuple[int, Row]]:
    """The records under the first, which is the header. `advice` is for one that is too long."""
    header = next(records)[1]
    names = _column_names(path, header, known)
    repeats = [(names.index(n), i) for i, n in enumerate(names) if n and names.index(n) < i]
    for number, cells in records:
        if cells == header or not any(map(str.strip, cells)):
            continue
        if any(map(str.strip, cells[len(names) :])):
            raise OlgmError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} columns; {advice}"
            )
        cells += [""] * (len(names) - len(cells))
        for first, second in repeats:
            if cells[first] != cells[second]:
                raise OlgmError(
                    f"{path}, line {number}: the two columns named {names[first]!r} differ; "
                    "rename one"
                )
        yield number, dict(zip(names, cells, strict=False))


def _records(
    path: StrPath, lines: Iterable[str], skipped: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield skipped + reader.line_num, cells
    except csv.Error as error:
        raise OlgmError(
            f"{path}, line {skipped + reader.line_num}: {error}; check the quotes up to there"
        ) from error


def _find_start(path: StrPath, head: list[str], key: str) -> tuple[int, str | None]:
    """The number of title lines, and the separator, which is None for JSON Lines."""
    for number, line in enumerate(head):
        if JSON_LIST.match(text := line.strip()):
            raise OlgmError(f"{path}: a JSON list; write one object a line, as jq -c '.[]' does")
        if text.startswith("{") or text.endswith("}"):  # half an object is not a title
            return number, None
        widths = {}
        for separator in SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader(head[number:], delimiter=separator, skipinitialspace=True))
                if _names(cells, key):
                    widths[separator] = len(cells)
        if widths:
            return number, max(widths, key=widths.__getitem__)
    if not any(map(str.strip, head)):
        raise OlgmError(f"{path}: it is empty; check the step that wrote it")
    raise _no_header(path, key)


def _names(cells: list[str], column: str) -> bool:
    return _tidy(column).casefold() in (_tidy(cell).casefold() for cell in cells)


def _no_header(path: StrPath, key: str) -> MissingColumnError:
    return MissingColumnError(
        f"{path}: no header with a column named {key!r}; "
        "give CSV, TSV or Excel that has one, or JSON Lines"
    )


def _tidy(name: str) -> str:
    return " ".join(name.split())


def _column_names(path: StrPath, header: list[str], known: Collection[str]) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise OlgmError(
            f"{path}: {len(header):,} columns pass the limit of {MAX_COLUMNS:,}; keep fewer"
        )
    spellings = {_tidy(name).casefold(): name for name in known}
    return [n if n in known else spellings.get(n.casefold(), n) for n in map(_tidy, header)]

"""The cells of an Excel workbook, as the text that a CSV file would hold."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath

MAX_UNPACKED = 512 * MEGABYTE
MAX_ROWS = 1 << 20  # Excel's own limit


@contextmanager
def read_sheets(path: StrPath) -> Iterator[dict[str, Iterator[list[str]]]]:
    """Each sheet's rows, by its title. A formula gives the value that was saved with it."""
    try:
        import openpyxl
    except ImportError as error:
        raise OlgmError(f"{path}: to read Excel, install olgm[excel], or save it as CSV") from error

    with _checked(path):
        file = Path(path).open("rb")  # noqa: SIM115
    with file:
        with _checked(path), warnings.catch_warnings(action="ignore"):  # of styles and the like
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                raise OlgmError(
                    f"{path}: unpacked, it passes the limit of {MAX_UNPACKED // MEGABYTE} MB; "
                    "save it as CSV"
                )
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        yield {sheet.title: _rows(path, sheet) for sheet in sheets}


def _rows(path: StrPath, sheet: Any) -> Iterator[list[str]]:
    with _checked(path):
        sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
        for row in sheet.iter_rows(max_row=MAX_ROWS, values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]


@contextmanager
def _checked(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OlgmError:
        raise
    except Exception as error:  # openpyxl lets every kind through on a damaged file
        raise OlgmError(
            f"{path}: not readable as an Excel workbook ({error}); save it as .xlsx or CSV"
        ) from error

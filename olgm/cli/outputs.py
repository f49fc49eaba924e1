"""Checking, before a long job starts, the files that it will write."""

from collections.abc import Iterable
from pathlib import Path

from olgm.errors import OlgmError


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse an output that has no folder, or would replace an input or another output."""
    taken = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, outputs):
        path = Path(name).resolve()
        if path in taken:
            raise OlgmError(f"{name}: this command already uses that file; write to another")
        if not path.parent.is_dir():
            raise OlgmError(f"{name}: its folder does not exist; create it first")
        taken.add(path)

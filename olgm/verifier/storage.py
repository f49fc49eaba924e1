"""A verifier's file, and which of the shipped ones suits a model."""

from collections.abc import Container
from pathlib import Path
from typing import TypeVar

import msgspec

from olgm.core.evidence import Evidence
from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, read_text, write_atomically

FORMAT = 1
MAX_BYTES = 32 * MEGABYTE
SHIPPED = Path(__file__).parent / "shipped"
FAMILIES = {"ctc": "ctc", "sphinx": "gmm"}  # by the start of a model's name
# A frame's best score lies far below this for Gaussians of many dimensions, and above for networks.
LIKELIHOODS = -25.0

Stored = TypeVar("Stored")


class _Header(msgspec.Struct):
    format: int


def read(path: StrPath, kind: type[Stored]) -> Stored:
    text = read_text(path, MAX_BYTES)
    try:
        if (found := msgspec.json.decode(text, type=_Header).format) == FORMAT:
            return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise OlgmError(f"{path}: not a verifier ({error}); make one with olgm fit") from error
    raise OlgmError(f"{path}: format {found} is not {FORMAT}; upgrade olgm to read it")


def write(verifier: msgspec.Struct, path: StrPath) -> None:
    """JSON with one field a line, the short ones first."""
    values: dict[str, object] = msgspec.to_builtins(verifier)
    fields = [
        b"  %s: %s" % (msgspec.json.encode(name), msgspec.json.encode(value))
        for name, value in values.items()
    ]
    fields.sort(key=len)
    with write_atomically(path) as file:
        file.write(b"{\n%s\n}\n" % b",\n".join(fields))


def nearest(model: str, names: Container[str]) -> str:
    """Of the verifiers with these `names`, the model's own, its family's, or the generic one."""
    own = model.replace("/", "--")
    return next(n for n in (own, FAMILIES.get(own.partition("-")[0], ""), "generic") if n in names)


def family(evidence: Evidence) -> str:
    """What kind of model gave these scores, as far as their size tells."""
    return "gmm" if min(evidence.rank_means[:1], default=0) < LIKELIHOODS else ""

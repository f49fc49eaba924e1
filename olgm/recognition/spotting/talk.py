"""A model's scores on a sample of ordinary talk, which stand in for a user's recordings."""

import io
import lzma
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olgm.acoustic.model import AcousticModel
from olgm.acoustic.phones.sizes import Size
from olgm.arrays import Floats
from olgm.files import write_atomically

FOLDER = Path(__file__).with_name("stored")
PIECE_SECONDS = 10  # each piece counts once, by its best match


class Talk(NamedTuple):
    """`costs` are minus the scores, in whole nats. `checksum` is that of the model's weights."""

    costs: NDArray[np.uint8]
    checksum: int

    def hours(self, model: AcousticModel) -> float:
        return len(self.costs) * model.frame_seconds / 3600

    def pieces(self, model: AcousticModel) -> Iterator[Floats]:
        return (np.negative(each, dtype=np.float32) for each in in_pieces(self.costs, model))


def in_pieces(scores: NDArray[Any], model: AcousticModel) -> list[NDArray[Any]]:
    count = round(len(scores) * model.frame_seconds / PIECE_SECONDS)
    return np.array_split(scores, max(count, 1))


@cache
def stored_talk(name: str) -> Talk:
    arrays = np.load(io.BytesIO(lzma.decompress(_path(name).read_bytes())))
    return Talk(arrays["costs"], int(arrays["checksum"]))


def store_talk(size: Size, scores: Floats) -> Path:
    arrays = io.BytesIO()
    np.savez(arrays, costs=np.round(-scores).astype(np.uint8), checksum=weights_checksum(size))
    with write_atomically(_path(size.name)) as file:
        file.write(lzma.compress(arrays.getvalue()))
    return _path(size.name)


def weights_checksum(size: Size) -> int:
    return zlib.crc32(size.trained.read_bytes())


def _path(name: str) -> Path:
    return FOLDER / f"{name}.npz.xz"

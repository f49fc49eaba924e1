"""What a search is told: how widely to look, and what the score columns stand for."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np
from msgspec import Struct, ValidationError, convert
from msgspec.structs import asdict, replace

from olgm.arrays import Bools, Ints
from olgm.core._tracker import MAX_RANKS
from olgm.core.evidence import MAX_NBEST, USUAL_BEAM, Settings
from olgm.errors import OlgmError, check_count

MAX_ACTIVE = 100_000_000


class Search(Struct, frozen=True, kw_only=True):
    """How widely to search. Larger values are slower and miss less."""

    beam: float = USUAL_BEAM  # nats behind a frame's best path at which others are dropped
    max_active: int = 7000  # states kept a frame
    nbest: int = 15  # the paper's N: distinct sentences returned
    ranks: int = 20  # the paper's L: best local scores kept a frame

    def __post_init__(self) -> None:
        if not isinstance(self.beam, Real) or not self.beam >= 1e-6:
            raise OlgmError(f"beam is {self.beam!r}; use a positive number of nats")
        check_count("max_active", self.max_active, MAX_ACTIVE)
        check_count("nbest", self.nbest, MAX_NBEST)
        check_count("ranks", self.ranks, MAX_RANKS)

    def as_in(self, settings: Settings) -> Self:
        """This search, with whichever of its fields a verifier's `settings` record."""
        try:
            given = convert(settings, Search, strict=False)
        except ValidationError as error:
            raise OlgmError(f"the verifier's settings: {error}; fit it again") from error
        return replace(self, **{k: value for k, value in asdict(given).items() if k in settings})


@dataclass(frozen=True)
class Units:
    """What a model's score columns stand for. Each array has one entry a unit."""

    phone: Ints  # the phone or token that the unit is part of
    opens: Bools  # whether it is that phone's first state
    silent: Bools  # silence, or a CTC blank
    anchor: Bools  # ranked at every frame whatever the grammar

    def take(self, units: Ints) -> "Units":
        """The same facts for a score matrix that has only the columns `units`."""
        return Units(self.phone[units], self.opens[units], self.silent[units], self.anchor[units])

    @cached_property
    def anchors(self) -> Ints:
        return np.flatnonzero(self.anchor).astype(np.int32)

    @cached_property
    def silent_anchors(self) -> list[int]:
        """Which of the anchors are silence, counted among the anchors."""
        return list(map(int, np.flatnonzero(self.silent[self.anchors])))

    @cached_property
    def rows(self) -> list[tuple[int, bool, bool]]:
        """Each unit's phone, `opens` and `silent`, since arrays are slow to read singly."""
        columns = (self.phone.tolist(), self.opens.tolist(), self.silent.tolist())
        return list(zip(*columns, strict=True))

"""What a source gives in place of audio that it lost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Gap:
    """A chunk that stands for lost samples, 0 if their number is unknown. It reads as silence."""

    samples: int = 0
    cause: str = "its source dropped it"  # ends the sentence "Audio was lost because"

    def __len__(self) -> int:
        return self.samples

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.zeros(self.samples, dtype or np.float32)

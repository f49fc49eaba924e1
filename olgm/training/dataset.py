"""Labelled examples as a matrix of features, whether they came as scores or as evidence."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from olgm.arrays import Bools, Doubles
from olgm.core.evidence import Evidence, Settings
from olgm.data.examples import CANDIDATES, Example
from olgm.data.manifest import VALID
from olgm.data.table import ScoreTable
from olgm.errors import OlgmError
from olgm.features import (
    HEARD,
    PAPER_PATTERN,
    UNANCHORED,
    WORD_FEATURES,
    Features,
    lacking,
    paper_features,
    sentence_features,
)
from olgm.training.corpus import Data
from olgm.training.labels import Labels
from olgm.verifier import Verifier
from olgm.verifier.explaining import without_sentence

MAX_HEARD = 100  # words that get an offset of their own...
FEWEST_HEARD = 10  # ...if they are heard this often


@dataclass(frozen=True)
class Dataset:
    """`values` has a row for each example that is `usable`; any verifier rejects the others."""

    labels: Labels
    usable: Bools
    features: list[str]
    values: Doubles
    settings: Settings
    heard: list[str] | None = None  # each usable example's HEARD feature, if it has one

    @property
    def class_sizes(self) -> tuple[int, int]:
        """How many usable examples are right, and how many are out of the grammar."""
        return int(self.labels.right[self.usable].sum()), int(
            (~self.labels.valid)[self.usable].sum()
        )

    @property
    def candidates(self) -> list[str]:
        """All that a fit may use."""
        often = Counter(self.heard).most_common(MAX_HEARD)
        # The whole-utterance d and h add nothing to a path's features, and differ between hosts.
        own = [name for name in self.features if not re.fullmatch(PAPER_PATTERN, name)]
        features = own if self.settings and own and UNANCHORED not in own[0] else self.features
        return features + [name for name, count in often if count >= FEWEST_HEARD]

    def named(self, pattern: str) -> list[str]:
        """The features whose names match."""
        return [name for name in self.features if re.fullmatch(pattern, name, re.IGNORECASE)]

    def without(self, names: Collection[str]) -> "Dataset":
        """The same examples with fewer features."""
        kept = [name for name in self.features if name not in names]
        return replace(self, features=kept, values=self.columns(kept))

    def spread(self, scores: Doubles) -> Doubles:
        """Scores of the usable examples as one for every example, infinite for the others."""
        every = np.full(len(self.usable), np.inf)
        every[self.usable] = scores
        return every

    def columns(self, names: Sequence[str]) -> Doubles:
        """The values of these features."""
        if list(names) == self.features:
            return self.values
        if not len(self.values):
            return np.empty((0, len(names)))
        known = dict(zip(self.features, self.values.T, strict=True))
        if self.heard:
            heard = np.array(self.heard, object)
            known |= {name: heard == name for name in names if name.startswith(HEARD)}
        if missing := [name for name in names if name not in known]:
            raise OlgmError(
                f"the data lack the feature {missing[0]!r}; use a verifier or a fit set that "
                "comes from the same kind of input"
            )
        return np.array([known[name] for name in names], np.float64).T

    def scores(self, verifier: Verifier) -> Doubles:
        """The verifier's score for every example."""
        return self.spread(verifier.score(self.columns(verifier.features)))

    def confidences(self, verifier: Verifier) -> Doubles:
        """The verifier's confidence in every example."""
        confidences = np.zeros(len(self.usable))
        confidences[self.usable] = verifier.rate(self.columns(verifier.features))[1]
        return confidences


def shipped_verifier(data: Data) -> Verifier | None:
    """The shipped verifier that suits this evidence's model and search, if one does."""
    judged = _first_judged(data)
    if judged is None or lacking(judged) == WORD_FEATURES:
        return None
    verifier = Verifier.shipped_for(judged)
    suits = verifier.settings.items() <= judged.settings.items()
    return verifier.suited_to(judged) if suits else None


def suited_to(data: Data, verifier: Verifier) -> Verifier:
    """The verifier, or the fallback that it would use on this evidence."""
    judged = _first_judged(data)
    return verifier.suited_to(judged) if judged else verifier


def _first_judged(data: Data) -> Evidence | None:
    examples = [] if isinstance(data, ScoreTable) else data
    return next((each.evidence for each in examples if not without_sentence(each.evidence)), None)


def as_dataset(data: Data, verifier: Verifier | None = None) -> Dataset:
    """The features that `verifier` can see in the data; by default, those that any can."""
    if isinstance(data, ScoreTable):
        kinds, right = np.where(data.valid, VALID, "oov"), data.valid
        right = right if data.right is None else data.right
        labels = Labels(kinds, data.speakers, right, right, int(data.right is not None))
        return Dataset(labels, np.ones_like(data.valid), list(data.features), data.values, {})
    if not data:
        raise OlgmError("there are no examples; give at least one")
    settings = data[0].evidence.settings
    rows = [_measure(example, verifier, settings) for example in data]
    usable = [row for row in rows if row is not None]
    heard = [name for row in usable for name in row if name.startswith(HEARD)]
    for each, name in zip(usable, heard, strict=False):
        each.pop(name, None)
    features = list(usable[0]) if usable else []
    for example, row in zip(data, rows, strict=True):
        if row is not None and (list(row) != features or not np.isfinite([*row.values()]).all()):
            raise OlgmError(
                f"{example.clip.audio}: its evidence is damaged, or unlike the first clip's; "
                "decode all the clips again"
            )
    labels = Labels(
        np.array([example.clip.kind for example in data]),
        [example.clip.speaker for example in data],
        np.array([any(example.right[:1]) for example in data]),
        np.array([any(example.right[:3]) for example in data]),
        CANDIDATES * any(map(_is_judged, data)),
    )
    values = np.array([list(row.values()) for row in usable]).reshape(len(usable), len(features))
    kept = np.array([row is not None for row in rows])
    return Dataset(labels, kept, features, values, settings, heard)


def _is_judged(example: Example) -> bool:
    """A valid clip with neither text nor slots is taken on trust, unless its maker knew better."""
    clip = example.clip
    return clip.kind == VALID and bool(clip.text or clip.slots or not all(example.right))


def _measure(example: Example, verifier: Verifier | None, settings: Settings) -> Features | None:
    evidence = example.evidence
    if evidence.settings != settings:
        raise OlgmError(
            f"{example.clip.audio}: decoded with {evidence.settings}, but the first clip "
            f"with {settings}; decode all the clips with one model and search"
        )
    if without_sentence(evidence) or evidence.opposed:
        return None
    features, _, allowed = verifier.measure(evidence) if verifier else sentence_features(evidence)
    return Features(paper_features(evidence) | features) if allowed or not verifier else None

"""The explicit baselines: reject when a garbage model beats the best sentence by too much."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from olgm.arrays import Doubles, Floats
from olgm.data.examples import Example
from olgm.errors import OlgmError, check_count
from olgm.evaluation.gaps import PER_WORD, SENTENCE_GAPS, WORD_GAPS, Gap, Ruler
from olgm.evaluation.garbage import Garbage, GarbageSearch, Loop
from olgm.evaluation.garbage_hmm import GarbageHmm
from olgm.evaluation.metrics import Verdicts, mean_far
from olgm.recognition.recognizer import Recognizer, observe
from olgm.training.calibration import Target
from olgm.training.corpus import map_all
from olgm.training.dataset import Dataset, as_dataset
from olgm.training.fit import set_threshold
from olgm.verifier import Verifier

# Each loop's n-gram order, and the phone penalties and n-gram weights that are tried. Both are
# multiplied by the model's language weight.
LOOPS = {
    "phone loop": (0, (0, 0.5, 1, 2, 3, 4.5, 6.5), (0,)),
    "bigram loop": (2, (0, 1.5, 4), (0.1, 0.3, 1)),
    "trigram loop": (3, (0, 1.5, 4), (0.1, 0.3, 1)),
}
STATES, MIXTURES = (1, 4, 8), (4, 16, None)  # of the garbage HMMs that are tried; None is all
MAX_STATES, MAX_MIXTURES = 32, 100_000
GAPS = (*SENTENCE_GAPS, *WORD_GAPS)
TUNING_SECONDS = 450  # a larger fit set is sampled down to about this
TRAINING_FRAMES = 2_000  # of any one clip


@dataclass(frozen=True)
class HmmSize:
    """The garbage HMM's states, and the densities that each mixes. None lets the data choose."""

    states: int | None = None
    mixtures: int | None = None

    def __post_init__(self) -> None:
        if self.states is not None:
            check_count("the garbage HMM's number of states", self.states, MAX_STATES)
        if self.mixtures is not None:
            check_count("the garbage HMM's number of mixtures", self.mixtures, MAX_MIXTURES)


@dataclass(frozen=True)
class Baseline:
    """A tuned garbage model. `verifier` turns its gap to the best sentence into a verdict."""

    garbage: Garbage
    gap: Gap
    verifier: Verifier


class _Utterance(NamedTuple):
    anchors: Floats
    ruler: Ruler


def tune_baselines(
    examples: Sequence[Example],
    recognizer: Recognizer,
    target: Target,
    hmm: HmmSize,
    jobs: int,
    progress: bool,
) -> dict[str, Baseline]:
    """Choose each garbage model's settings twice: for whole sentences, and for the worst word."""
    model = recognizer.model
    sample = _sample(examples, TUNING_SECONDS / model.frame_seconds)
    dataset = as_dataset(sample)
    utterances = map_all(_Reader(recognizer), usable_examples(sample, dataset), jobs, None)

    material = [each.anchors[:TRAINING_FRAMES] for each in utterances]
    oov = np.flatnonzero(~dataset.labels.valid[dataset.usable])
    # The fit data choose between training on what is out of the grammar, and on everything.
    hmms = [*_hmms([material[i] for i in oov], hmm), *_hmms(material, hmm)]
    if not hmms:
        raise OlgmError(f"no clip has a frame for each of {hmm.states} garbage states; use fewer")
    candidates: dict[str, Sequence[Garbage]] = {"garbage HMM": hmms}
    for name, (order, penalties, weights) in LOOPS.items():
        candidates[name] = [
            Loop(order, penalty * model.language_weight, weight * model.language_weight)
            for penalty, weight in product(penalties, weights)
        ]

    every = [garbage for options in candidates.values() for garbage in options]
    title = "Tuning baselines" if progress else None
    measured = iter(map_all(partial(_measure_all, recognizer, utterances), every, jobs, title))
    baselines = {}
    for name, options in candidates.items():
        trials = [
            (garbage, gap, dataset.spread(column))
            for garbage, rows in zip(options, measured, strict=False)
            for gap, column in zip(GAPS, rows.T, strict=True)
        ]
        for ending, gaps in {"": SENTENCE_GAPS, PER_WORD: WORD_GAPS}.items():
            garbage, gap, scores = min(
                (trial for trial in trials if trial[1] in gaps),
                key=lambda trial: mean_far(dataset.labels, trial[2]),
            )
            draft = Verifier(features=["gap"], weights=[1], threshold=0)
            verifier = set_threshold(draft, dataset, scores, target)
            baselines[name + ending] = Baseline(garbage, gap, verifier)
    return baselines


def run_baselines(
    baselines: Mapping[str, Baseline],
    examples: Sequence[Example],
    dataset: Dataset,
    recognizer: Recognizer,
    jobs: int,
    progress: bool,
) -> dict[str, Verdicts]:
    """Each baseline's verdicts. The recordings are read again, for their anchor scores."""
    searches = [(GarbageSearch(each.garbage, recognizer), each.gap) for each in baselines.values()]
    usable = usable_examples(examples, dataset)
    measure = partial(_measure_with_each, searches, _Reader(recognizer))
    rows = map_all(measure, usable, jobs, "Running baselines" if progress else None)
    columns = np.reshape(rows, (len(usable), len(searches))).T
    return {
        name: Verdicts.of(each.verifier, dataset.spread(gaps), f"{each.garbage}, {each.gap}")
        for (name, each), gaps in zip(baselines.items(), columns, strict=True)
    }


def usable_examples(examples: Sequence[Example], dataset: Dataset) -> list[Example]:
    """The examples that are not rejected outright."""
    return [example for example, kept in zip(examples, dataset.usable, strict=True) if kept]


def _hmms(material: Sequence[Floats], size: HmmSize) -> Iterator[GarbageHmm]:
    for states in [size.states] if size.states else STATES:
        if long_enough := [rows for rows in material if len(rows) >= states]:
            whole = GarbageHmm.train(long_enough, states)
            for count in [size.mixtures] if size.mixtures else MIXTURES:
                fewer = count and count < whole.mixtures.shape[1]
                yield whole.pruned(long_enough, count) if count and fewer else whole


class _Reader:
    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer = recognizer
        self.scorer = recognizer.model.scorer(recognizer.model.units.anchors)

    def __reduce__(self) -> tuple[type["_Reader"], tuple[Recognizer]]:
        return type(self), (self.recognizer,)

    def __call__(self, example: Example) -> _Utterance:
        anchors = self.scorer(observe(self.recognizer.model, example.clip.source))
        path = example.evidence.path
        if len(anchors) != example.evidence.frames or not (path and "best" in path.gaps):
            raise OlgmError(
                f"{example.clip.audio}: its evidence does not fit the recording; decode it again"
            )
        return _Utterance(anchors, Ruler(example.evidence))


def _measure_all(
    recognizer: Recognizer, utterances: Sequence[_Utterance], garbage: Garbage
) -> Doubles:
    search = GarbageSearch(garbage, recognizer)
    return np.array([ruler.measure(search.path(anchors), GAPS) for anchors, ruler in utterances])


def _measure_with_each(
    searches: Sequence[tuple[GarbageSearch, Gap]], read: _Reader, example: Example
) -> list[float]:
    anchors, ruler = read(example)
    return [ruler.measure(search.path(anchors), [gap])[0] for search, gap in searches]


def _sample(examples: Sequence[Example], frames: float) -> list[Example]:
    """Up to an equal share of `frames` from each kind, and never under 50 of its clips."""
    shuffled = [examples[i] for i in np.random.default_rng(0).permutation(len(examples))]
    kinds = sorted({example.clip.kind for example in examples})
    sample = []
    for kind in kinds:
        members = [example for example in shuffled if example.clip.kind == kind]
        ends = np.cumsum([example.evidence.frames for example in members])
        sample += members[: max(50, int(np.searchsorted(ends, frames / len(kinds))))]
    return sample

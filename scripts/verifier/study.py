"""From trials to a verifier: one discriminant judges each word, and one calibration follows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from olgm.arrays import Bools, Doubles
from olgm.core.discriminant import Discriminant
from olgm.core.evidence import UNRIVALLED, Settings
from olgm.features import sentence_features, word_features
from olgm.training.calibration import FALSE_ACCEPT, STORED_RATES, calibrate
from olgm.training.lda import discriminant
from olgm.training.rates import choose_threshold
from olgm.verifier import Verifier
from olgm.verifier.explaining import without_sentence
from scripts.verifier.trials import Trial

# The log odds that a nat is worth. Gaussians count each frame as fresh evidence, which it is not.
POSTERIORS, LIKELIHOODS = 0.7, 0.3
# A network's pauses are so seldom in doubt that the discriminant cannot weigh them, and it would
# forgive a soft "no". On the trials, any weight from -1 to -3 keeps more commands than its own.
# And only one word of a sentence need be wrong, so each one's odds are divided by their number.
SET = {"left_over": -2.5, "log_words": -1.0}
SHRINKAGE = 0.01
FEWEST = 100  # impostors; a condition with fewer says too little, and counts only within others
COMMANDS = 2.0  # times as common in use as among the trials, of which about half are impostors
HARD = 2.0  # log odds either way
# Times the stated rate, for trials that were made harder than life: some of the words that are cut
# off are hardly said, and a stray word's nearest rhymes are planted in the list.
PLANTED = 1.5
LONG = 5  # words in a sentence
VOCABULARIES = (12, 150)  # where small ones end, and large ones start


class Study:
    """The trials of one model or several, whose scores are worth `scale` log odds a nat."""

    def __init__(self, *sources: Sequence[Trial], scale: float) -> None:
        self.trials = trials = [_hardest(trial) for source in sources for trial in source]
        self.source = np.repeat(np.arange(len(sources)), list(map(len, sources)))
        for_each = ("corpus", "design", "degraded", "vocabulary", "kind", "right")
        self.corpus, self.design, self.degraded, self.vocabulary, self.kind, self.right = (
            np.array([getattr(trial, name) for trial in trials]) for name in for_each
        )
        self._scale = scale
        self._judged = [i for i, trial in enumerate(trials) if not without_sentence(trial.evidence)]
        # A sentence falls by its worst word, so what matters is how one wrong word looks among
        # right ones. A right word of a wrong sentence is like neither class.
        words = [
            (i, right, row)
            for i in self._judged
            if trials[i].right_words.count(False) <= 1
            for right, row in zip(
                trials[i].right_words, word_features(trials[i].evidence, scale), strict=True
            )
            if right == trials[i].right
        ]
        owners, rights, self._words = zip(*words, strict=True)
        self._owner, self._wrong = np.array(owners), ~np.array(rights)

    def judge(self, features: Sequence[str], chosen: Bools | None = None) -> Discriminant:
        """A word's log odds of being wrong, as learned from the `chosen` trials."""
        rows = np.ones_like(self._wrong) if chosen is None else chosen[self._owner]
        values = np.array([[row[name] for name in features] for row in self._words])
        # Words that are plainly right or plainly wrong would set the class means and the spread,
        # so a first fit only finds the hard ones.
        hard = rows
        for _ in range(2):
            weights, _ = discriminant(values, self._wrong, hard, SHRINKAGE, None)
            slope, bias = calibrate(values[rows] @ weights, self._wrong[rows])
            hard = rows & (np.abs(slope * values @ weights + bias) < HARD)
        weights = slope * weights
        if self._scale == POSTERIORS:
            weights = np.array([SET.get(*each) for each in zip(features, weights, strict=True)])
        return Discriminant(
            features=list(features),
            weights=_short(weights),
            bias=_short(bias - math.log(COMMANDS)),
            scale=self._scale,
        )

    def doubts(self, judge: Discriminant) -> Doubles:
        """Each trial's log odds of being wrong, which are infinite where a rule rejects it."""
        doubts = np.full(len(self.trials), np.inf)
        for i in self._judged:
            features, _, allowed = sentence_features(self.trials[i].evidence, judge)
            doubts[i] = features["doubt"] if allowed else np.inf
        return doubts

    def verifier(self, features: Sequence[str], settings: Settings, taught_by: int) -> Verifier:
        """It learns from the first `taught_by` sources, and its rates hold for them all."""
        judge = self.judge(features, self.source < taught_by)
        doubts = self.doubts(judge)
        limits = [
            (doubts[rows], times) for rows, times in self.conditions() if rows.sum() >= FEWEST
        ]

        def threshold(rate: float) -> float:
            rates = ((each, min(rate * times, 0.99)) for each, times in limits)
            return _short(min(choose_threshold(each, each, own, None) for each, own in rates))

        return Verifier(
            features=["doubt"],
            weights=[1.0],
            words=judge,
            threshold=threshold(FALSE_ACCEPT),
            false_accepts=[(rate, threshold(rate)) for rate in STORED_RATES],
            settings=settings,
            notes={"made by": "scripts/train_verifier.py", "trials": len(self.trials)},
        )

    def conditions(self) -> list[tuple[Bools, float]]:
        """Each source's impostors of each sort, and the multiple of the rate that they get."""
        lists = np.isin(self.design, ["words", "commands", "digits-8k"]) & (self.kind == "speech")
        groups = [lists & (np.digitize(self.vocabulary, VOCABULARIES) == i) for i in range(3)]
        # A clear voice's stray word fits its rhyme in a large list better than the average does.
        clear = groups[2] & ~self.degraded & np.isin(self.corpus, ["synthetic", "asterisk"])
        # Against sentences, unrelated speech is too easy to count. A loop of words can often spell
        # the very sounds that were said, as in "six t seven".
        near = (self.kind == "near-miss") & (self.design != "loop")
        long = np.array([len(trial.right_words) >= LONG for trial in self.trials])
        groups += [near & long, near & ~long]
        groups += [(lists | near) & (self.degraded == each) for each in (False, True)]
        limits = [
            *((group, 1.0) for group in groups),
            (self.kind == "extra", PLANTED),
            (clear, PLANTED),
        ]
        if self._scale == POSTERIORS and any(trial.evidence.contests for trial in self.trials):
            limits.append(
                ((self.design == "pairs") & (self.kind == "rhyme") & ~self.degraded, PLANTED)
            )
        return [(g & (self.source == s), times) for s in set(self.source) for g, times in limits]


def as_from_a_host(trials: Sequence[Trial]) -> list[Trial]:
    """The same trials without the words' rivals in the language, which hosts seldom score."""
    return [t._replace(evidence=replace(t.evidence, contests=[], opposed=[])) for t in trials]


def _hardest(trial: Trial) -> Trial:
    """A word and its rhyme are judged as if the grammar had no other word to compete."""
    if trial.design != "pairs" or not trial.evidence.choices:
        return trial
    return trial._replace(evidence=replace(trial.evidence, choices=[1], margins=[UNRIVALLED]))


def _short(values: ArrayLike) -> Any:
    return np.round(values, 4).tolist()

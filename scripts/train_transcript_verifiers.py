"""Make the shipped verifiers for hosts with a large vocabulary, from read speech of the fit sets.

Run it as `python -m scripts.train_transcript_verifiers [NAME]...`, with OLGM_SPEECH set. The hosts'
scores and transcripts are kept in ~/.cache/olgm/benchmarks. Make `ctc-lattice` again after
training olgm's small model.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import click
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import read_speech as speech
from benchmarks import tasks
from benchmarks.read_speech import PARAKEET, WAV2VEC2, judged
from olgm.arrays import Bools, Doubles
from olgm.core.discriminant import Discriminant
from olgm.core.evidence import Evidence
from olgm.data.manifest import Clip
from olgm.features import sentence_features, word_features
from olgm.hosts.ctc import ctc_evidence
from olgm.training.calibration import FALSE_ACCEPT, STORED_RATES
from olgm.training.rates import lower_quantile
from olgm.verifier import Verifier
from olgm.verifier.storage import SHIPPED

POSTERIORS, LIKELIHOODS, EITHER = 0.6, 0.1, 0.3  # the log odds that a nat is worth
# Long sentences are so rarely sure that a lax threshold would keep the rate, but short ones would
# then pass too easily. So the odds against a sentence may be at most this many times the rate.
LEEWAY = 5
HOPELESS = 50.0  # the doubt about a sentence that a rule rejects


class Sentence(NamedTuple):
    evidence: Evidence
    wrong: Bools  # for each heard word


def sentences(clips: Sequence[Clip], host: Callable[[Clip], Evidence]) -> list[Sentence]:
    return [
        Sentence(found, ~speech.right_words(clip, found)) for clip, found in judged(clips, host)
    ]


def fit(sources: Sequence[list[Sentence]], features: Sequence[str], scale: float) -> Verifier:
    """Its stated rates hold for each source."""
    every = [sentence for source in sources for sentence in source]
    rows = [row for each in every for row in word_features(each.evidence, scale)]
    values = np.array([[row[name] for name in features] for row in rows])
    wrong = np.concatenate([each.wrong for each in every])
    # LDA does as well on the other features, but puts far too much trust in a yes or no, such as
    # whether a word is in the vocabulary.
    line = LogisticRegression(solver="newton-cholesky").fit(values, wrong)
    weights, bias = line.coef_[0].round(4).tolist(), line.intercept_.item()
    judge = Discriminant(features=list(features), weights=weights, bias=round(bias, 4), scale=scale)
    impostors = [_wrong_doubts(source, judge) for source in sources]

    def threshold(rate: float) -> float:
        most = math.log(LEEWAY * rate / (1 - rate))
        return round(min(most, *(lower_quantile(each, rate) for each in impostors)), 4)

    return Verifier(
        features=["doubt"],
        weights=[1.0],
        words=judge,
        threshold=threshold(FALSE_ACCEPT),
        false_accepts=[(rate, threshold(rate)) for rate in STORED_RATES],
        notes={"made by": "scripts/train_transcript_verifiers.py", "words": len(wrong)},
    )


def _wrong_doubts(source: Iterable[Sentence], judge: Discriminant) -> Doubles:
    measured = [sentence_features(each.evidence, judge) for each in source if each.wrong.any()]
    return np.array([each.features["doubt"] if each.allowed else HOPELESS for each in measured])


def _transcribed(vocabulary: tuple[()] | None) -> list[list[Sentence]]:
    """Each model's greedy transcripts, with the default vocabulary or none."""

    def evidence(clip: Clip, name: str) -> Evidence:
        scores, tokens = speech.ctc_scores(name, clip), speech.tokens(name)
        return ctc_evidence(scores, speech.greedy(scores, tokens), tokens, vocabulary=vocabulary)

    steps = {WAV2VEC2: 6, PARAKEET: 12}
    return [sentences(speech.unheard()[::n], partial(evidence, name=m)) for m, n in steps.items()]


def _on_graph(name: str) -> list[Sentence]:
    clips = speech.listed("fit")[::100] if name == "sphinx" else speech.unheard()[::12]
    return sentences(clips, partial(speech.from_graph, name=name))


def _from_lattices(model: str) -> list[Sentence]:
    """olgm's own models were trained on read-fit.csv, so other speech is used."""
    return sentences(tasks.clips("talk", "fit"), partial(speech.from_pocketsphinx, model=model))


LATTICE = ["d_garbage", "log_crowd", "log_phones"]
PLAIN = ["d_garbage", "h_meanings", "log_phones"]
MAKERS = {
    "ctc-transcript": lambda: fit(_transcribed(()), ["h_language", "log_phones"], POSTERIORS),
    "ctc-vocabulary": lambda: fit(_transcribed(None), ["h_language", "log_crowd"], POSTERIORS),
    "ctc-lattice": lambda: fit([_from_lattices("small")], LATTICE, POSTERIORS),
    "gmm-lattice": lambda: fit([_from_lattices("sphinx")], LATTICE, LIKELIHOODS),
    "ctc-lm": lambda: fit([_on_graph(WAV2VEC2)], ["h_language", "h_meanings"], POSTERIORS),
    "gmm-lm": lambda: fit([_on_graph("sphinx")], PLAIN, LIKELIHOODS),
    "generic-lm": lambda: fit([_on_graph(WAV2VEC2), _on_graph("sphinx")], PLAIN, EITHER),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MAKERS)))
def main(names: tuple[str, ...]) -> None:
    for name in names or MAKERS:
        MAKERS[name]().save(SHIPPED / f"{name}.json")


if __name__ == "__main__":
    main()

"""Word confidences for hosts with a large vocabulary, on read-test.csv, with no fitting.

    OLGM_SPEECH=... python -m benchmarks.transcripts [ctc] [pocketsphinx] [graphs]

It needs the benchmarks extra. The hosts' scores and transcripts are kept under ~/.cache/olgm.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product

import click
import numpy as np
from scipy.special import log_softmax

from benchmarks import read_speech as speech
from benchmarks.read_speech import PARAKEET, WAV2VEC2, judged
from benchmarks.tables import percent, print_table
from olgm import Evidence, Verifier, load_model, verify_ctc
from olgm.arrays import Floats
from olgm.data.manifest import Clip
from olgm.evaluation.metrics import CERTAINTY, area_under_curve
from olgm.grammar.ctc import Tokens
from olgm.hosts.ctc import ctc_evidence
from olgm.hosts.lattice import lattice_verifier

ALPHA = 1 / 3  # NeMo's default for its entropies
HEADER = ["Words", "Wrong, %", "NCE", "AUC", "Right sentences kept", "Wrong sentences accepted"]


def auc(confidences: Sequence[float], right: np.ndarray) -> float:
    return area_under_curve(np.negative(confidences), right, ~right)


def nce(confidences: Sequence[float], right: np.ndarray) -> float:
    chances = np.where(right, confidences, np.subtract(1, confidences)).clip(CERTAINTY)
    return (
        1 - np.log(chances).mean() / np.log(np.where(right, right.mean(), 1 - right.mean())).mean()
    )


def cells(found: Sequence[tuple[Clip, Evidence]], results: Sequence) -> list[object]:
    """The figures of HEADER."""
    right = np.concatenate([speech.right_words(*each) for each in found])
    confidences = [word.confidence for each in results for word in each.hypotheses[0].words]
    whole = np.array([speech.heard_words(e) == clip.text.split() for clip, e in found])
    accepted = np.array([result.accepted for result in results])
    figures = f"{nce(confidences, right):.2f}", f"{auc(confidences, right):.4f}"
    counts = [f"{accepted[side].sum()} of {side.sum()}" for side in (whole, ~whole)]
    return [f"{len(right):,}", percent(~right), *figures, *counts]


def baselines(scores: Floats, evidence: Evidence) -> dict[tuple[str, ...], list[float]]:
    """Each plain measure of each word, in every variant. A frame's measure is larger if surer."""
    logs, path = log_softmax(scores.astype(float), 1), evidence.path
    units, owners = np.repeat(path.phone, path.frames), np.repeat(path.word, path.frames)
    # NeMo's normalizations of an entropy keep its order, so they change neither a least nor AUC.
    measures = {
        ("posterior", "own token"): logs[np.arange(len(units)), units],
        ("entropy", "Tsallis"): -np.exp(ALPHA * logs).sum(1),
        ("entropy", "Gibbs"): (np.exp(logs) * logs).sum(1),
    }
    spans = [np.flatnonzero(owners == word) for word in range(len(evidence.choices))]
    edges = [0, *(own[-1] + 1 for own in spans[:-1])], [*(own[0] for own in spans[1:]), len(units)]
    frames = {
        "tokens": spans,
        "and blanks": [np.arange(own[0], own[-1] + 1) for own in spans],
        "and pauses": [np.arange(start, end) for start, end in zip(*edges, strict=True)],
    }
    return {
        (*measure, over): [measures[measure][own].min() for own in frames[over]]
        for measure, over in product(measures, frames)
    }


@cache
def flashlight_decoder(tokens: Tokens) -> Callable[[Floats], list[str]]:
    """Its search for any sequence of the `unigrams`, which gives an N-best list."""
    from flashlight.lib.text import decoder as flashlight

    words = list(speech.unigrams())
    model, trie = flashlight.ZeroLM(), flashlight.Trie(len(tokens.names), tokens.separator)
    for number, word in enumerate(words):
        trie.insert([*(tokens.columns[letter,][0] for letter in word), tokens.separator], number, 0)
    trie.smear(flashlight.SmearingMode.MAX)
    options = flashlight.LexiconDecoderOptions(
        beam_size=30, beam_size_token=10, beam_threshold=25, lm_weight=0, word_score=0,
        unk_score=-math.inf, sil_score=0, log_add=False,
        criterion_type=flashlight.CriterionType.CTC,
    )  # fmt: skip
    decoder = flashlight.LexiconDecoder(
        options, trie, model, tokens.separator, tokens.blank, len(words), [], False
    )

    def transcribe(scores: Floats) -> list[str]:
        found = decoder.decode(scores.ctypes.data, *scores.shape)[:3]
        return [" ".join(words[i] for i in each.words if i >= 0) for each in found]

    return transcribe


def ctc_rows() -> Iterator[list[object]]:
    for label, name, step, lexicon, vocabulary in [
        ("wav2vec2, greedy", WAV2VEC2, 2, False, None),
        ("The same with no vocabulary", WAV2VEC2, 2, False, ()),
        ("Parakeet, greedy", PARAKEET, 4, False, None),
        ("wav2vec2, flashlight", WAV2VEC2, 4, True, None),
    ]:
        tokens, found, results, plain = speech.tokens(name), [], [], []
        for clip in speech.listed("test")[::step]:
            scores = speech.ctc_scores(name, clip)
            text = flashlight_decoder(tokens)(scores) if lexicon else speech.greedy(scores, tokens)
            if (evidence := ctc_evidence(scores, text, tokens)).choices:
                found.append((clip, evidence))
                results.append(verify_ctc(scores, text, tokens, vocabulary=vocabulary))
                plain.append(baselines(scores, evidence))
        right = np.concatenate([speech.right_words(*each) for each in found])
        aucs = {key: auc([x for each in plain for x in each[key]], right) for key in plain[0]}
        best = [max(v for k, v in aucs.items() if k[0] == own) for own in ("posterior", "entropy")]
        own_frames = max(value for key, value in aucs.items() if key[-1] != "and pauses")
        row = [f"{label}, 1 clip in {step}", *cells(found, results)]
        yield [*row, f"{own_frames:.4f}", *(f"{each:.3f}" for each in best)]


def ctc() -> None:
    print_table(
        "Word confidences from `verify_ctc`",
        "The plain baselines take a word's least posterior, or its greatest entropy (Gibbs's, or "
        "Tsallis's as in NeMo), over its tokens' frames, with or without the blanks among them. "
        "The last two columns may also use the pauses beside the word, in `verify_ctc`'s own "
        "alignment. Each shows the variant that is best on these clips. flashlight searches "
        f"{len(speech.unigrams()):,} words with no language model.",
        ["Host", *HEADER, "Best plain AUC", "Posterior, with pauses", "Entropy, with pauses"],
        ctc_rows(),
    )


def pocketsphinx() -> None:
    clips, rows = speech.listed("test")[::6], []
    for model in ("neural", "small", "sphinx"):
        verifier = lattice_verifier(load_model(model))
        found = list(judged(clips, partial(speech.from_pocketsphinx, model=model)))
        rows.append([f"`{model}`", *cells(found, [verifier.verify(each) for _, each in found])])
    own = [min(guess.posterior, 1) for clip, _ in found for guess in speech.sphinx_guesses(clip)]
    right = np.concatenate([speech.right_words(*each) for each in found])
    figures = f"{nce(own, right):.2f}", f"{auc(own, right):.3f}"
    print_table(
        "PocketSphinx with its language model",
        "`VerifiedDecoder` judges every sixth clip. Its default for English is `neural`.",
        ["Judged by", *HEADER],
        [*rows, ["The lattice's own posteriors", *rows[-1][1:3], *figures, "", ""]],
    )


def graphs() -> None:
    rows = []
    for label, name, step in [("wav2vec2", WAV2VEC2, 4), ("Sphinx", "sphinx", 18)]:
        found = list(judged(speech.listed("test")[::step], partial(speech.from_graph, name=name)))
        results = [Verifier.shipped_for(each).verify(each) for _, each in found]
        rows.append([f"{label}, 1 clip in {step}", *cells(found, results)])
    print_table(
        "Graphs with a language model",
        f"`olgm decode` searches a unigram model of {len(speech.unigrams()):,} words.",
        ["Scores", *HEADER],
        rows,
    )


PARTS = {"ctc": ctc, "pocketsphinx": pocketsphinx, "graphs": graphs}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    for part in parts or PARTS:
        PARTS[part]()


if __name__ == "__main__":
    main()

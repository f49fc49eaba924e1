"""A transcript from a Sphinx decoder's language model, with its lattice's posteriors."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from olgm.acoustic.model import AcousticModel
from olgm.acoustic.neural import NeuralModel
from olgm.audio import Audio
from olgm.core.evidence import MANY_WORDS, Evidence
from olgm.files import MEGABYTE, read_bytes
from olgm.hosts.fsg import aliased, pronunciations
from olgm.hosts.transcript import network_of
from olgm.recognition.compiled import BLOCK_FRAMES
from olgm.recognition.recognizer import observe
from olgm.search.decoder import Decoder
from olgm.verifier import Verifier

# A word with even odds in the lattice counts as one among so many choices. It is large, so that
# the few strangers which olgm.h adds to them do not hide the odds of a sure word.
EVEN_CHOICES, LEAST_POSTERIOR = 10_000, 1e-5
MAX_DICTIONARY_BYTES = 256 * MEGABYTE

_FILLER = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+")


class Guess(NamedTuple):
    word: str
    posterior: float


def guesses(decoder: Any) -> list[Guess]:
    """The words of the decoder's hypothesis."""
    segments = [each for each in decoder.seg() or () if not _FILLER.fullmatch(each.word)]
    return [Guess(re.sub(r"\([0-9]+\)$", "", each.word), each.prob) for each in segments]


def has_many_words(decoder: Any) -> bool:
    """Whether its search is an n-gram model for free speech. A small one is a grammar at heart."""
    if (model := decoder.get_lm()) is None or not decoder.config["dict"]:
        return False
    text = read_bytes(decoder.config["dict"], MAX_DICTIONARY_BYTES).decode(errors="replace")
    zero, count = decoder.get_logmath().get_zero(), 0
    for word in re.finditer(r"^[^\s(]+(?=\s)", text, re.MULTILINE):
        if (count := count + (model.prob([word[0]]) > zero)) >= MANY_WORDS:
            return True
    return False


def lattice_verifier(model: AcousticModel) -> Verifier:
    return Verifier.default("ctc-lattice" if isinstance(model, NeuralModel) else "gmm-lattice")


def lattice_evidence(
    audio: Audio, heard: Iterable[Guess], decoder: Any, model: AcousticModel
) -> Evidence:
    """`model` hears the words again, as `decoder` pronounces them. They go by their aliases."""
    own, posteriors = zip(*heard, strict=True)
    network = network_of(list(map(aliased, own)))
    spellings = model.spell(network.words, pronunciations(decoder, own))
    graph = model.rival_graph(network, spellings, exact=True)
    units = np.union1d(graph.units, model.units.anchors).astype(np.int32)
    stream = Decoder(
        graph.renumbered(units),
        model.search,
        units=model.units.take(units),
        frame_seconds=model.frame_seconds,
        settings={"model": model.name},
    ).stream()
    observations, scorer = observe(model, audio), model.scorer(units)
    for start in range(0, len(observations), BLOCK_FRAMES):
        stream.feed(scorer(observations[start : start + BLOCK_FRAMES]))
    evidence = stream.finish()
    if not evidence.hypotheses:
        return evidence
    chances = np.clip(posteriors, LEAST_POSTERIOR, 1)
    choices = 1 + (EVEN_CHOICES * (1 - chances) / chances).astype(int)
    return replace(evidence, choices=choices.tolist())

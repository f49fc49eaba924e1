"""Rejection for an existing `pocketsphinx.Decoder`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from olgm.acoustic import SPHINX_NAMES, load_model
from olgm.audio import Audio
from olgm.core.result import Result
from olgm.errors import OlgmError
from olgm.files import StrPath
from olgm.grammar import Grammar
from olgm.hosts import lattice
from olgm.hosts.fsg import aliased, pronunciations, read_fsg, with_own_words
from olgm.hosts.text import verify
from olgm.recognition.recognizer import MAX_SECONDS, Recognizer
from olgm.verifier import Verifier

MAX_GRAMMARS = 16  # kept compiled, for a dialogue that switches between searches
SPOTTING_SECONDS = 30  # of audio are kept while spotting, whose one utterance may never end
MARGIN_SECONDS = 0.1  # heard on each side of a spotted phrase

_Spot = tuple[str, int, int]  # a phrase, with its first and last frame


class VerifiedDecoder:
    """Stands in for a decoder, and gives only the words that were accepted.

    `result` holds the verdict on the last utterance, or on the last phrase that was spotted. The
    pronunciations and the active search are the decoder's own, and by default so is the model.
    But English from a large language model is heard again by olgm's own, which errs differently.
    """

    def __init__(
        self,
        decoder: Any,
        *,
        model: StrPath | None = None,
        verifier: Verifier | StrPath | None = None,
        false_accept: float | None = None,
    ) -> None:
        self.decoder = decoder
        self.result: Result | None = None
        self._verifier, self._false_accept = verifier, false_accept
        self._model = load_model(model or decoder.config["hmm"])
        self._second_opinion = model is None and self._model.name in SPHINX_NAMES
        self._many_words: dict[str, bool] = {}  # by the name of the search
        self._recognizers: dict[str, Recognizer] = {}
        self._audio, self._dropped = bytearray(), 0  # and how many bytes came before those
        self._spotted: dict[_Spot, bool] | None = None  # whether each was accepted, if spotting

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "decoder"), name)

    def start_utt(self) -> None:
        self.decoder.start_utt()
        self.result, self._audio, self._dropped = None, bytearray(), 0
        self._spotted = None if self.decoder.get_kws() is None else {}

    def process_raw(self, data: bytes, no_search: bool = False, full_utt: bool = False) -> None:
        self.decoder.process_raw(data, no_search, full_utt)
        # One block past the limit is kept, so that the recognizer refuses the utterance.
        if len(self._audio) <= self._bytes(MAX_SECONDS):
            self._audio += memoryview(data)
        if self._spotted is not None and not no_search:
            self._verify_spots(self._spotted)

    def process_cep(self, *args: object, **kwargs: object) -> None:
        raise OlgmError("cepstra cannot be verified; give the audio to process_raw")

    def end_utt(self) -> None:
        self.decoder.end_utt()
        if self._spotted is not None:
            self._verify_spots(self._spotted)
        if not self._spotted:
            hypothesis = self.decoder.hyp()
            self._verify(self._audio, hypothesis.hypstr if hypothesis else "")

    def hyp(self) -> Any:
        """The decoder's hypothesis if it was accepted, which only spotting is before `end_utt`."""
        if self._spotted is None:
            return self.decoder.hyp() if self._accepted else None
        found, text = self.decoder.hyp(), " ".join(_spot(each)[0] for each in self.seg())
        return type(found)(text, found.score, found.prob) if found and text else None

    def seg(self) -> Any:
        """The segments of what was accepted."""
        if (spotted := self._spotted) is None:
            return self.decoder.seg() if self._accepted else []
        return [segment for segment in self.decoder.seg() or () if spotted.get(_spot(segment))]

    def nbest(self) -> Any:
        """The decoder's list if its hypothesis was accepted. Only that one was verified."""
        return self.decoder.nbest() if self._accepted else []

    def get_lattice(self) -> Any:
        return self.decoder.get_lattice() if self._accepted else None

    @property
    def _accepted(self) -> bool:
        return self.result is not None and self.result.accepted

    def _bytes(self, seconds: float) -> int:
        return 2 * int(seconds * self.decoder.config["samprate"])

    def _verify_spots(self, spotted: dict[_Spot, bool]) -> None:
        frame_seconds = 1 / self.decoder.config["frate"]
        for spot in map(_spot, self.decoder.seg() or ()):
            if spot not in spotted:
                text, first, last = spot
                start = self._bytes(first * frame_seconds - MARGIN_SECONDS) - self._dropped
                end = self._bytes(last * frame_seconds + MARGIN_SECONDS) - self._dropped
                self._verify(self._audio[max(start, 0) : max(end, 0)], text)
                spotted[spot] = self._accepted
        surplus = max(len(self._audio) - self._bytes(SPOTTING_SECONDS), 0)
        del self._audio[:surplus]
        self._dropped += surplus

    def _verify(self, audio: bytearray, text: str) -> None:
        config = self.decoder.config
        order = ">" if config["input_endian"] == "big" else "<"
        samples = np.frombuffer(bytes(audio), f"{order}i2", len(audio) // 2)
        sound = samples, config["samprate"]
        if text and self._is_free_speech():
            verdict = self._verify_free_speech(sound)
        else:
            verdict = verify(sound, aliased(text), self._recognizer(text) if text else None)
        self.result = with_own_words(verdict)

    def _is_free_speech(self) -> bool:
        """A user's own verifier was fitted to a grammar's evidence, and always gets that."""
        if self._verifier is not None or self.decoder.get_lm() is None:
            return False
        if (search := self.decoder.current_search()) not in self._many_words:
            self._many_words[search] = lattice.has_many_words(self.decoder)
        return self._many_words[search]

    def _verify_free_speech(self, sound: Audio) -> Result:
        model = load_model() if self._second_opinion else self._model
        verifier = lattice.lattice_verifier(model)
        if self._false_accept is not None:
            verifier = verifier.at(false_accept=self._false_accept)
        heard = lattice.guesses(self.decoder)
        return verifier.verify(lattice.lattice_evidence(sound, heard, self.decoder, model))

    def _recognizer(self, text: str) -> Recognizer:
        """One for the active grammar or, under any other search, for `text` alone."""
        source = text
        if (fsg := self.decoder.get_fsg()) is not None:
            with TemporaryDirectory() as folder:
                fsg.writefile(f"{folder}/grammar")
                source = Path(folder, "grammar").read_text("utf-8")
        if source in self._recognizers:
            return self._recognizers[source]
        if len(self._recognizers) == MAX_GRAMMARS:
            del self._recognizers[next(iter(self._recognizers))]
        if fsg is None:
            grammar, words = Grammar.from_phrases([aliased(text)]), set(text.split())
        else:
            grammar, words = read_fsg(source)
        recognizer = Recognizer(
            grammar,
            model=self._model,
            verifier=self._verifier,
            dictionary=pronunciations(self.decoder, words),
            false_accept=self._false_accept,
        )
        self._recognizers[source] = recognizer
        return recognizer


def _spot(segment: Any) -> _Spot:
    return segment.word.strip(), segment.start_frame, segment.end_frame

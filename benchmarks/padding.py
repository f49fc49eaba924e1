"""What padding keeps, and what it lets through, as Markdown.

OLGM_SPEECH=FOLDER python -m benchmarks.padding
"""

from collections.abc import Iterable, Iterator, Sequence

import click
import numpy as np

from benchmarks import tasks
from benchmarks.accuracy import samples_of
from benchmarks.hearing import spoken, trimmed
from benchmarks.tables import percent, print_table
from olgm import Recognizer, Result, Word
from olgm.arrays import Floats
from olgm.data.manifest import VALID, Clip, is_right
from olgm.lexicon.rivals import GLUE
from olgm.recognition.padding import NEVER_SKIPPED, PADDING
from olgm.recognition.recognizer import observe
from scripts.synthetic import FLITE_VOICES, PIPER_VOICES, RATE, UNHEARD_VOICE

VOICES = [*FLITE_VOICES, *PIPER_VOICES, UNHEARD_VOICE]
HESITATIONS, OPENINGS, CLOSINGS = (
    ["um", "uh"],
    ["okay", "please"],
    ["please", "thanks", "thank you"],
)
CLIPS = {"commands": 150, "numbers": 30, "coffee": 30}  # valid ones, at most
GAP = 0.1  # seconds between joined clips, beyond what trimming leaves


class Pair:
    """A task's recognizer without padding, and with it."""

    def __init__(self, task: str, model: str) -> None:
        grammar = tasks.grammar(task)
        self.both = [Recognizer(grammar, model=model, padding=each) for each in (False, PADDING)]
        self._aligner = Recognizer(grammar, model="sphinx", padding=False)

    def words(self, clip: Clip, samples: Floats) -> list[Word]:
        """With the times of a Sphinx model, which marks a word's edges more exactly."""
        if clip.text and " " not in clip.text:
            return [Word(clip.text, 0, len(samples) / RATE)]
        found = self._aligner.evidence((samples, RATE)).hypotheses
        return found[0].words if found else []

    def hear(self, samples: Floats) -> list[Result]:
        observations = observe(self.both[0].model, (samples, RATE))
        return [r.verifier.verify(r.compiled.evidence(observations)) for r in self.both]


def joined(command: Floats, before: Sequence[Floats] = (), after: Sequence[Floats] = ()) -> Floats:
    """The others are made as loud as the command."""
    command, gap = trimmed(command), np.zeros(round(GAP * RATE))
    first, last = (
        [each * command.std() / each.std() for each in map(trimmed, side)]
        for side in (before, after)
    )
    parts = [part for each in (*first, command, *last) for part in (each, gap)]
    return np.concatenate([gap, *parts], dtype=np.float32)


def drawn(clips: Sequence[Clip], count: int) -> list[Clip]:
    return [clips[i] for i in np.random.default_rng(7).permutation(len(clips))[:count]]


def stumble(samples: Floats, words: Sequence[Word], rng: np.random.Generator) -> Floats | None:
    """The clip with one of its words twice, if it has one that may be."""
    if not (allowed := [word for word in words if word.word not in NEVER_SKIPPED | GLUE]):
        return None
    if len(words) == 1:
        return joined(samples, [samples])
    word, pause = allowed[rng.integers(len(allowed))], np.zeros(round(GAP * RATE), np.float32)
    start, end = round(word.start * RATE), round(word.end * RATE)
    return joined(np.concatenate([samples[:end], pause, samples[start:]]))


def kept(pair: Pair, clips: Sequence[Clip]) -> dict[str, list[list[bool]]]:
    rng = np.random.default_rng(7)

    def one_of(phrases: list[str]) -> list[Floats]:
        return [spoken(VOICES[rng.integers(len(VOICES))], phrases)[rng.integers(len(phrases))]]

    rows: dict[str, list[list[bool]]] = {}
    for clip in clips:
        samples = samples_of(clip.source)
        results = {"Plain": pair.hear(joined(samples))}
        results["Hesitation first"] = pair.hear(joined(samples, one_of(HESITATIONS)))
        sides = (one_of(OPENINGS), []) if rng.random() < 0.5 else ([], one_of(CLOSINGS))
        results["Courtesy"] = pair.hear(joined(samples, *sides))
        if (twice := stumble(samples, pair.words(clip, samples), rng)) is not None:
            results["Stumble"] = pair.hear(twice)
        for name, both in results.items():
            right = [each.accepted and is_right(clip, each.hypotheses[0]) for each in both]
            rows.setdefault(name, []).append(right)
    return rows


def with_extra_word(pair: Pair, clips: Sequence[Clip], split: str) -> Iterator[list[bool]]:
    rng = np.random.default_rng(7)
    words = [clip for clip in tasks.clips("commands", split) if clip.text]
    known = set(pair.both[0].grammar.words)
    for clip in clips:
        # Where the grammar has sentences, one of its own words might make another.
        others = [w for w in words if w.text not in (known if " " in clip.text else [clip.text])]
        sides = [samples_of(others[rng.integers(len(others))].source)], []
        audio = joined(samples_of(clip.source), *sides[:: rng.choice([1, -1])])
        yield [each.accepted for each in pair.hear(audio)]


def row(name: str, outcomes: Iterable[list[bool]]) -> list[object]:
    table = np.array(list(outcomes))
    return [name, len(table), *map(percent, table.T)]


def false_accepts(pairs: dict[str, Pair], model: str, split: str) -> Iterator[list[object]]:
    for task in ("commands", "numbers", "digits-8k", "coffee-near-miss"):
        pair = pairs.get(task) or Pair(task, model)
        others = [clip for clip in tasks.clips(task, split) if clip.kind != VALID]
        clips = drawn(others, 400 if task == "commands" else 80)
        results = (pair.hear(samples_of(clip.source)) for clip in clips)
        yield row(f"{task}: other speech", ([r.accepted for r in both] for both in results))


@click.command(help=__doc__)
@click.option("--model", default="neural")
@click.option("--split", type=click.Choice(["test", "fit"]), default="test", help="Tune on fit.")
def main(model: str, split: str) -> None:
    pairs = {task: Pair(task, model) for task in CLIPS}
    valid = {
        task: drawn([clip for clip in tasks.clips(task, split) if clip.kind == VALID], count)
        for task, count in CLIPS.items()
    }
    header = ["Clips", "Padding off", "Padding on"]
    print_table(
        "Padded commands accepted and right",
        "The commands are real speech. A hesitation or a courtesy in one of seven synthetic voices "
        "is joined on, and a stumble is a copy of one of the clip's own words.",
        ["Task", *header],
        (
            row(f"{task}: {name.lower()}", outcomes)
            for task, pair in pairs.items()
            for name, outcomes in kept(pair, valid[task]).items()
        ),
    )
    extra = [
        row(f"{task}: one more word", with_extra_word(pair, valid[task], split))
        for task, pair in pairs.items()
    ]
    print_table(
        "False accepts with padding",
        'One more word is a real speaker\'s, such as "no", "up" or a digit, before or after a '
        "command. The other speech includes noise and near misses.",
        ["Task", *header],
        [*extra, *false_accepts(pairs, model, split)],
    )


if __name__ == "__main__":
    main()

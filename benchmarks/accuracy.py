"""How well olgm recognizes and rejects with default settings and no fitting, as Markdown.

OLGM_SPEECH=FOLDER python -m benchmarks.accuracy
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path

import click
import numpy as np
import pyroomacoustics
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from benchmarks.listening import unheard_kitchen
from benchmarks.tables import percent, print_table
from olgm import Grammar, Recognizer, Verifier
from olgm.arrays import Floats
from olgm.audio import read_audio
from olgm.data.manifest import VALID, Clip, is_right, read_manifest
from olgm.evaluation.metrics import Verdicts, error_rates
from olgm.lexicon.dictionary import open_dictionary
from olgm.lexicon.english import english_dictionary
from olgm.training import Example
from olgm.training.dataset import as_dataset
from scripts import distortions
from scripts.distortions import RATE, Random

MODELS = {"neural": "the default model", "small": "the small model", "sphinx": "the Sphinx model"}
TASKS = (
    "commands",
    "words",
    "digits-8k",
    "numbers",
    "coffee",
    "coffee-near-miss",
    "callers",
    "spelling",
)
STATED_RATES = (0.01, 0.02, 0.05, 0.1)
# Each word that was said, and two words one or two sounds away.
NEAR_WORDS = {
    "yes": "guess yell", "no": "go nose", "up": "cup app", "down": "town done",
    "left": "lift last", "right": "light rain", "on": "off in", "off": "on cough",
    "stop": "start step", "go": "no gold", "bed": "red bad", "cat": "cut cash",
    "five": "fine drive", "four": "more fork", "happy": "hobby heavy", "one": "run when",
    "three": "free throw", "two": "do tea", "zero": "hero narrow",
}  # fmt: skip

Condition = Callable[[Floats, Random], Floats]


def conditions(speech: Path) -> dict[str, Condition]:
    kitchen, music = unheard_kitchen(speech), distortions.music(held_out=True)

    def noisy(snr: float) -> Condition:
        return lambda samples, rng: distortions.mixed(samples, kitchen, snr, rng)

    return {
        "in noise at 12 dB": noisy(12),
        "in noise at 6 dB": noisy(6),
        "in a room of 0.5 s": lambda samples, rng: distortions.in_room(
            samples, room(rng.integers(8))
        ),
        "with music 5 dB down": lambda samples, rng: distortions.mixed(samples, music, 5, rng),
        "1.5 times as fast": lambda samples, _: distortions.faster(samples, 1.5),
        "clipped by 12 dB": lambda samples, _: distortions.clipped(samples, 12),
        "through GSM coding": lambda samples, _: distortions.by_telephone(samples, "GSM610"),
        "after a chime": after_a_chime,
        "between 5 s of quiet": between_quiet,
    }


@cache
def room(seed: int) -> Floats:
    """By the image method, which the training's own rooms do not use."""
    rng, size = np.random.default_rng(seed), np.array([5.5, 4.5, 2.7])
    absorption, order = pyroomacoustics.inverse_sabine(0.5, size)
    walls = pyroomacoustics.Material(absorption)
    box = pyroomacoustics.ShoeBox(size, RATE, materials=walls, max_order=order)
    box.add_source(rng.uniform(0.2, 0.8, 3) * size)
    box.add_microphone(rng.uniform(0.2, 0.8, 3) * size)
    box.compute_rir()
    return (box.rir[0][0] / np.linalg.norm(box.rir[0][0])).astype(np.float32)


def after_a_chime(samples: Floats, _: Random) -> Floats:
    time = np.arange(RATE // 5) / RATE
    notes = [np.sin(2 * np.pi * pitch * time) * np.exp(-time / 0.08) for pitch in (880, 1320)]
    return np.concatenate([np.abs(samples).max() * np.concatenate(notes), samples], dtype="f4")


def between_quiet(samples: Floats, rng: Random) -> Floats:
    hiss = rng.normal(0, samples.std() / 100, len(samples) + 10 * RATE)
    return (np.pad(samples, 5 * RATE) + hiss).astype(np.float32)


@cache
def samples_of(clip_source: object) -> Floats:
    return read_audio(clip_source, RATE)


def decode(
    recognizer: Recognizer, clips: Sequence[Clip], condition: Condition | None = None
) -> list[Example]:
    rng, examples = np.random.default_rng(0), []
    for clip in clips:
        samples = samples_of(clip.source)
        evidence = recognizer.evidence((condition(samples, rng) if condition else samples, RATE))
        right = [
            is_right(clip, best, lambda words: recognizer.model.spell(words, None))
            for best in evidence.hypotheses[:1]
        ]
        examples.append(Example(clip=clip, right=right, evidence=evidence))
    return examples


def figures(examples: Sequence[Example], verifier: Verifier) -> dict[str, str]:
    dataset = as_dataset(examples, verifier)
    labels, scores = dataset.labels, dataset.scores(verifier)
    verdicts, valid = Verdicts.on(dataset, verifier), labels.valid

    def right_at(rate: float) -> str:
        if not len(impostors := np.sort(scores[labels.impostors])):
            return ""
        return percent(((scores < impostors[int(rate * len(impostors))]) & labels.right)[valid])

    error = error_rates(labels, verdicts).calibration_error
    return {
        "Recognized": percent(labels.right[valid]),
        "right@5": right_at(0.05),
        "right@1": right_at(0.01),
        "Accepted and right": percent((verdicts.accepted & labels.right)[valid]),
        "Accepted and wrong": percent((verdicts.accepted & ~labels.right)[valid]),
        "Other speech accepted": percent(verdicts.accepted[~valid & (labels.kinds != "noise")]),
        "Noise accepted": percent(verdicts.accepted[labels.kinds == "noise"]),
        "Calibration error": f"{error.value:.3f}" if error else "",
        "Right above 0.95": percent(labels.right[verdicts.confidence > 0.95]),
    }


def letter_error(examples: Sequence[Example]) -> str:
    """Letters changed, added or dropped, in percent of those that were said."""
    said = [each.clip.text.split() for each in examples]
    heard = [" ".join(h.text for h in each.evidence.hypotheses[:1]).split() for each in examples]
    return f"{100 * sum(map(Levenshtein.distance, said, heard)) / sum(map(len, said)):.1f}"


def accepted(recognizer: Recognizer, text: str, clips: Sequence[Clip]) -> list[bool]:
    one = recognizer.with_grammar(Grammar.from_phrases([text]))
    return [one.recognize((samples_of(clip.source), RATE)).accepted for clip in clips]


def near_misses(
    recognizer: Recognizer, commands: Sequence[Clip], sentences: Sequence[Clip]
) -> Iterator[tuple[str, str]]:
    pairs = {
        f'"{said}" for "{near}"': accepted(recognizer, near, clips)
        for said, nears in NEAR_WORDS.items()
        if (clips := [clip for clip in commands if clip.text == said])
        for near in nears.split()
    }
    yield (
        f"A word against a near one, over {len(pairs)} pairs",
        percent(np.hstack([*pairs.values()])),
    )
    for name in sorted(pairs, key=lambda name: -np.mean(pairs[name]))[:3]:
        yield f"Among the worst pairs: {name}", percent(pairs[name])

    rng, english = np.random.default_rng(0), open_dictionary(english_dictionary())
    sounds = english.look_up(sorted({word for clip in sentences for word in clip.text.split()}))
    known, own, swapped = [word for word, ways in sounds.items() if ways], [], []

    def distance(first: str, second: str) -> int:
        return min(Levenshtein.distance(a, b) for a in sounds[first] for b in sounds[second])

    for clip in (clip for clip in sentences if all(map(sounds.get, clip.text.split()))):
        words = clip.text.split()
        own += accepted(recognizer, clip.text, [clip])
        for place in (i for i in rng.permutation(len(words)) if len(sounds[words[i]][0]) > 2):
            if others := [other for other in known if distance(words[place], other) == 2]:
                words[place] = rng.choice(others)
                swapped += accepted(recognizer, " ".join(words), [clip])
                break
    yield f"A read sentence against itself, over {len(own)}", percent(own)
    yield "The same with one word swapped for another two sounds away", percent(swapped)


def print_figures(title: str, method: str, first: str, rows: dict[str, dict[str, str]]) -> None:
    header = [first, *next(iter(rows.values()))]
    print_table(title, method, header, ([name, *row.values()] for name, row in rows.items()))


def report(speech: Path, model: str, split: str, step: int) -> None:
    def task(name: str, grammar: str = "grammar.*") -> tuple[Recognizer, list[Clip]]:
        folder = speech / "tasks" / name
        clips = read_manifest(folder / f"{split}.csv")[::step]
        return Recognizer(next(folder.glob(grammar)), model=model), clips

    names = [name for name in TASKS if (speech / "tasks" / name / f"{split}.csv").exists()]
    decoded = {name: decode(*task(name)) for name in names}
    verifier, title = task("commands")[0].verifier, MODELS[model]
    letters = Recognizer(speech / "tasks/spelling/grammar.jsgf", model=model)
    spelled = [clip for clip in task("numbers")[1] if max(map(len, clip.text.split())) == 1]
    others = {
        "the spelled words in numbers": decode(letters, [replace(c, kind=VALID) for c in spelled]),
        "commands among 2,000 words": decode(*task("commands", "grammar-2000.txt")),
        "talk": decode(*task("talk")),
    }
    rows = {name: figures(examples, verifier) for name, examples in (decoded | others).items()}
    print_figures(f"Accuracy with {title}", "", "Task", rows)
    if "spelling" in decoded:
        print(f"On spelling, {letter_error(decoded['spelling'])}% of the letters are wrong.\n")

    cells = ("Recognized", "Accepted and right", "Accepted and wrong", "Other speech accepted")
    rows = {
        f"{name} {label}": itemgetter(*cells)(figures(decode(*task(name), how), verifier))
        for name in ("commands", "coffee-near-miss")
        for label, how in conditions(speech).items()
    }
    header = ["Task and condition", *cells]
    print_table(f"Hard conditions with {title}", "", header, ([n, *rows[n]] for n in rows))

    cells = ("Accepted and right", "Other speech accepted")
    swept = {
        name: [figures(examples, verifier.at(false_accept=rate)) for rate in STATED_RATES]
        for name, examples in decoded.items()
        if any(example.clip.kind != VALID for example in examples)
    }
    print_table(
        f"Stated false-accept rates with {title}",
        "",
        ["Task", "Figure", *(f"At {rate:.0%}" for rate in STATED_RATES)],
        (
            [name, cell, *(row[cell] for row in own)]
            for name, own in swept.items()
            for cell in cells
        ),
    )
    sentences = "training/read-test.csv" if split == "test" else "tasks/talk/fit.csv"
    read = read_manifest(speech / sentences)
    print_table(
        f"Near misses with {title}",
        "",
        ["Trial", "Accepted"],
        near_misses(*task("commands"), read[::step]),
    )


@click.command(help=__doc__)
@click.option("--speech", type=Path, envvar="OLGM_SPEECH", required=True)
@click.option("--model", "models", multiple=True, type=click.Choice(list(MODELS)), default=MODELS)
@click.option("--split", type=click.Choice(["test", "fit"]), default="test", help="Tune on fit.")
@click.option("--step", default=1, help="Take every so-manyth clip.")
def main(speech: Path, models: tuple[str, ...], split: str, step: int) -> None:
    for model in models:
        report(speech, model, split, step)


if __name__ == "__main__":
    main()

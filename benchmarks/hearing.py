"""How olgm's own models hear accents, added words and a long list of names, as Markdown.

OLGM_SPEECH=FOLDER OLGM_SOURCES=FOLDER python -m benchmarks.hearing
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import click
import joblib
import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks import tasks
from benchmarks.accuracy import samples_of
from benchmarks.tables import percent, print_table
from olgm import Grammar, Recognizer, Result
from olgm.arrays import Floats
from olgm.data.manifest import VALID
from olgm.recognition.recognizer import observe
from scripts import synthetic
from scripts.acoustic import recorded
from scripts.acoustic.prompts import proper_names
from scripts.synthetic import RATE

MODELS = ("neural", "small")
VOICES = {"ljspeech": "American", "john": "American", synthetic.UNHEARD_VOICE: "British"}
LISTED_WORDS, SPOKEN_WORDS = 2000, 150
LISTED_NAMES, SPOKEN_NAMES = 3000, 40  # spoken by each voice, and as many that are not listed
FEWEST_CLIPS = 10  # of one accent
ADDED = ("no", "off", "stop", "down", "yes", "left", "up", "go")
TRIALS = 150

spoken = joblib.Memory(tasks.CACHE, verbose=0).cache(synthetic.speak)


def accents(recognizers: Sequence[Recognizer], sources: Path) -> Iterator[list[object]]:
    groups, known = defaultdict(list), synthetic.dictionary_words()
    for audio, text, accent in recorded.volunteers(sources, held_out=True):
        if known.keys() >= set(words := re.findall(r"[\w']+", str(text).lower())):
            name = re.split(r"[,(]", accent)[0].strip() or "Not stated"
            groups[name].append((samples_of(audio), words))
    for name, clips in sorted(groups.items(), key=lambda group: -len(group[1])):
        if len(clips) >= FEWEST_CLIPS:
            yield [name, len(clips), *(phone_error(each, clips) for each in recognizers)]


def phone_error(recognizer: Recognizer, clips: Sequence[tuple[Floats, list[str]]]) -> str:
    model, known, edits, total = recognizer.model, synthetic.dictionary_words(), 0, 0
    for samples, words in clips:
        best = observe(model, (samples, RATE)).argmax(axis=1)
        said = [phone for word in words for phone in known[word]]
        edits += Levenshtein.distance(said, [model.phones[i] for i, _ in groupby(best) if i])
        total += len(said)
    return f"{100 * edits / total:.1f}"


def voices(recognizers: Sequence[Recognizer]) -> Iterator[list[str]]:
    by_sound = {synthetic.dictionary_words()[word]: word for word in synthetic.common_words()}
    words = np.random.default_rng(7).permutation([*by_sound.values()])[:LISTED_WORDS].tolist()
    lists = [each.with_grammar(Grammar.from_phrases(words)) for each in recognizers]
    for voice, accent in VOICES.items():
        clips = spoken(voice, said := words[:SPOKEN_WORDS])
        found = [[closest(each.recognize((clip, RATE))) for clip in clips] for each in lists]
        yield [f"{voice} ({accent})", *(percent(np.equal(own, said)) for own in found)]


def closest(result: Result) -> str:
    return result.hypotheses[0].text if result.hypotheses else ""


def directory(recognizer: Recognizer) -> list[str]:
    """Each unlisted name shares its first or its last name with a listed one."""
    rng = np.random.default_rng(7)
    by_sound = {synthetic.dictionary_words()[name]: name for name in proper_names()}
    firsts, lasts = np.split(rng.permutation([*by_sound.values()])[:2000], [400])
    drawn = (f"call {rng.choice(firsts)} {rng.choice(lasts)}" for _ in range(2 * LISTED_NAMES))
    names = list(dict.fromkeys(drawn))
    recognizer = recognizer.with_grammar(Grammar.from_phrases(names[:LISTED_NAMES]))
    listed, strangers = [], []
    for number, voice in enumerate(VOICES):
        for first, results in [(0, listed), (LISTED_NAMES, strangers)]:
            said = names[first + number * SPOKEN_NAMES :][:SPOKEN_NAMES]
            heard = (recognizer.recognize((clip, RATE)) for clip in spoken(voice, said))
            results += zip(said, heard, strict=True)
    return [
        percent(closest(result) == name for name, result in listed),
        percent(result.text == name for name, result in listed),
        percent(result.text not in (name, "") for name, result in listed),
        percent(result.accepted for _, result in strangers),
    ]


def added_words(recognizer: Recognizer, split: str) -> Iterator[list[str]]:
    rng = np.random.default_rng(7)
    words = [clip for clip in tasks.clips("commands", split) if clip.text in ADDED]
    for task in ("commands", "numbers", "coffee"):
        own, kept, heard = recognizer.with_grammar(tasks.grammar(task)), [], []
        valid = [clip for clip in tasks.clips(task, split) if clip.kind == VALID]
        for place in rng.integers(len(valid), size=TRIALS):
            samples, word = samples_of(valid[place].source), words[rng.integers(len(words))]
            alone = own.recognize((samples, RATE))
            if not alone.accepted or word.text == alone.text:
                continue
            step, said = rng.choice([1, -1]), " ".join(w.word for w in alone.hypotheses[0].words)
            first, extra = trimmed(samples), trimmed(samples_of(word.source))
            parts = [first, np.zeros(RATE // 10), extra * first.std() / extra.std()]
            audio = np.concatenate(parts[::step], dtype=np.float32), RATE
            kept.append(own.recognize(audio).accepted)
            longer = " ".join([said, word.text][::step])
            either = own.with_grammar(Grammar.from_phrases([said, longer]))
            heard.append(closest(either.recognize(audio)) == longer)
        yield [task, str(len(kept)), percent(heard), percent(kept)]


def trimmed(samples: Floats) -> Floats:
    power = np.convolve(samples**2, np.ones(RATE // 50), "same")
    loud = np.flatnonzero(power > power.max() / 1000)
    return samples[max(loud[0] - RATE // 20, 0) : loud[-1] + RATE // 20]


@click.command(help=__doc__)
@click.option("--sources", type=Path, envvar="OLGM_SOURCES", required=True)
@click.option("--split", type=click.Choice(["test", "fit"]), default="test", help="Tune on fit.")
def main(sources: Path, split: str) -> None:
    recognizers = [Recognizer(Grammar.from_phrases(["yes"]), model=name) for name in MODELS]
    print_table(
        "Phone errors by accent",
        "The speakers are Common Voice's, by their own word for their accent, and a row may have "
        "only one or two. Their transcripts were held out of training, but other clips of theirs "
        "may be among the model-labelled ones. The likeliest phones, with no grammar, are held "
        "against each word's first pronunciation in the American dictionary.",
        ["Accent", "Clips", *MODELS],
        accents(recognizers, sources),
    )
    print_table(
        "Words recognized in synthetic voices",
        f"Each of Piper's voices says {SPOKEN_WORDS} of a list of {LISTED_WORDS:,} common words. "
        "Training heard the American ones, and never the British.",
        ["Voice", *MODELS],
        voices(recognizers),
    )
    print_table(
        f"A directory of {LISTED_NAMES:,} names",
        f'The same synthetic voices say "call" and {len(VOICES) * SPOKEN_NAMES} listed names, and '
        "as many other pairs of the same first and last names.",
        ["Model", "Recognized", "Accepted and right", "Accepted and wrong", "Unlisted accepted"],
        ([name, *directory(each)] for name, each in zip(MODELS, recognizers, strict=True)),
    )
    print_table(
        "One more word",
        'Another speaker\'s word, such as "no" or "stop", is joined before or after a clip that is '
        "accepted alone. It is *heard* if the sentence with it beats the sentence without.",
        ["Model", "Task", "Trials", "Heard", "Still accepted"],
        (
            [name, *row]
            for name, each in zip(MODELS, recognizers, strict=True)
            for row in added_words(each, split)
        ),
    )


if __name__ == "__main__":
    main()

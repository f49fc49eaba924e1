"""Keywords inside <GARBAGE>, in real speech, as Markdown.

OLGM_SPEECH=FOLDER python -m benchmarks.wildcards
"""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import click
import numpy as np

from benchmarks import tasks
from benchmarks.accuracy import samples_of
from benchmarks.padding import drawn, joined
from benchmarks.tables import percent, print_table
from olgm import Grammar, Recognizer, Result
from olgm.arrays import Floats
from olgm.data.manifest import VALID, Clip
from olgm.lexicon.rivals import NEGATIONS
from olgm.recognition.recognizer import observe
from scripts.synthetic import RATE, dictionary_words

SENTENCES, TRIALS, KEYWORDS = 50, 4, 10  # TRIALS for each sentence, with so many KEYWORDS
LENGTHS = {"2 to 4 phones": range(2, 5), "5 to 7 phones": range(5, 8), "8 or more": range(8, 40)}
CLIPS = 60


class Sentence(NamedTuple):
    words: list[str]
    scores: Floats


def amid(recognizer: Recognizer, keywords: Sequence[str]) -> Recognizer:
    rule = "public <s> = <GARBAGE> <keyword> {keyword} <GARBAGE>;"
    return recognizer.with_grammar(Grammar.from_jsgf(rule, {"keyword": keywords}))


def verdict(recognizer: Recognizer, scores: Floats) -> Result:
    return recognizer.verifier.verify(recognizer.compiled.evidence(scores))


def in_sentences(recognizer: Recognizer, talk: Sequence[Sentence], phones: range) -> list[object]:
    rng, sounds = np.random.default_rng(7), dictionary_words()
    pool = sorted({w for each in talk for w in each.words if len(sounds.get(w, ())) in phones})
    kept, false = [], []
    for words, scores in talk:
        said = {sounds.get(word) for word in words}
        absent = [word for word in pool if sounds[word] not in said]
        negated = {
            w for i, w in enumerate(words) if set(words[max(i - 4, 0) : i + 1]) & {*NEGATIONS}
        }
        for word in rng.permutation(sorted(set(words) & set(pool) - negated))[:TRIALS].tolist():
            others = rng.choice(absent, KEYWORDS, replace=False).tolist()
            kept.append(verdict(amid(recognizer, [word, *others[1:]]), scores).text == word)
            false.append(verdict(amid(recognizer, others), scores).accepted)
    return [len(kept), percent(kept), percent(false)]


def between_talk(recognizer: Recognizer, task: str, split: str) -> list[object]:
    own = amid(recognizer, tasks.grammar(task).words)
    unwanted = {*own.grammar.words, *NEGATIONS, "know", "write"}
    talk = [c for c in tasks.clips("talk", split) if unwanted.isdisjoint(c.text.split())]
    pieces = cycle(samples_of(clip.source)[: 3 * RATE] for clip in talk)

    def heard(clips: Sequence[Clip]) -> Iterator[Result]:
        for clip in clips:
            piece = np.array_split(next(pieces), 2)
            audio = joined(samples_of(clip.source), piece[:1], piece[1:])
            yield verdict(own, observe(own.model, (audio, RATE)))

    valid = drawn([clip for clip in tasks.clips(task, split) if clip.kind == VALID], CLIPS)
    others = drawn([c for c in tasks.clips("commands", split) if c.kind == "speech"], CLIPS)
    kept = [result.text == clip.text for clip, result in zip(valid, heard(valid), strict=True)]
    return [len(valid), percent(kept), percent(result.accepted for result in heard(others))]


@click.command(help=__doc__)
@click.option("--model", default="neural")
@click.option("--split", type=click.Choice(["test", "fit"]), default="test", help="Tune on fit.")
def main(model: str, split: str) -> None:
    recognizer = Recognizer(Grammar.from_phrases(["yes"]), model=model)
    talk = [
        Sentence(clip.text.split(), observe(recognizer.model, (samples_of(clip.source), RATE)))
        for clip in drawn(tasks.clips("talk", split), SENTENCES)
    ]
    print_table(
        "A keyword anywhere",
        f"The first rows look for {KEYWORDS} words in a whole read sentence of the `talk` task, "
        "which holds one of them or none. In the others, a task's word or another word is joined "
        "between two pieces of that talk. The stated false-accept rate is 2%.",
        ["Keywords", "Trials of each kind", "Accepted and right", "Accepted with no keyword"],
        [
            *([name, *in_sentences(recognizer, talk, n)] for name, n in LENGTHS.items()),
            *([task, *between_talk(recognizer, task, split)] for task in ("wake", "commands")),
        ],
    )


if __name__ == "__main__":
    main()

"""The CPU time and memory of whole processes, against peers, as Markdown.

OLGM_SPEECH=FOLDER python -m benchmarks.speed

Each process gets the environment as it is, less any setting of threads.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import soundfile

import olgm
from benchmarks import tasks, whisper_text
from benchmarks.tables import percent, print_table
from olgm.data.manifest import VALID, Clip, is_right
from olgm.lexicon.english import english_dictionary

# Each program takes a grammar and recordings, and prints what it heard in each.
POCKETSPHINX = """
import sys, wave, pocketsphinx
decoder = pocketsphinx.Decoder(jsgf=sys.argv[1], bestpath=False, loglevel="FATAL")
for path in sys.argv[2:]:
    decoder.start_utt()
    decoder.process_raw(wave.open(path).readframes(10**7), full_utt=True)
    decoder.end_utt()
    print(decoder.hyp().hypstr if decoder.hyp() else "")
"""
WHISPER = f"""
import sys, faster_whisper
folder = {str(whisper_text.FOLDER)!r}
model = faster_whisper.WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1)
for path in sys.argv[2:]:
    segments, _ = model.transcribe(path, **{whisper_text.OPTIONS!r})
    print(" ".join(segment.text for segment in segments))
"""
LIBRARY = """
import sys, olgm
recognizer = olgm.Recognizer(sys.argv[2], model=sys.argv[1])
for path in sys.argv[3:]:
    print("".join(best.text for best in recognizer.recognize(path).hypotheses[:1]))
"""
COMMAND = ["-m", "olgm", "recognize", "--json"]
AVX2 = "olgm recognize, AVX2 alone"
PROGRAMS = {
    "olgm recognize": [*COMMAND, "-g"],
    "olgm from Python": ["-c", LIBRARY, "neural"],
    "olgm recognize, Sphinx model": [*COMMAND, "--model", "sphinx", "-g"],
    "olgm from Python, Sphinx model": ["-c", LIBRARY, "sphinx"],
    AVX2: [*COMMAND, "-g"],
    "PocketSphinx": ["-c", POCKETSPHINX],
    "faster-whisper": ["-c", WHISPER],
}
OURS = list(PROGRAMS)[:4]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    texts: list[str]


@cache
def avx2_library(folder: Path) -> Path:
    source, library = Path(__file__).with_name("avx2_only.c"), folder / "avx2_only.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


def run(program: str, grammar: Path, audio: Sequence[Path]) -> Run:
    unset = re.compile("_NUM_THREADS|PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if not unset.search(name)}
    if program == AVX2:
        environment["LD_PRELOAD"] = str(avx2_library(grammar.parent))
    # A child starts with its parent's peak, so a small launcher stands in between.
    command = ["/usr/bin/time", "-f", "%U %S %M", sys.executable, *PROGRAMS[program]]
    done = subprocess.run(
        [*command, grammar, *audio], capture_output=True, check=True, env=environment, text=True
    )
    user, system, peak = map(float, done.stderr.splitlines()[-1].split())
    texts = done.stdout.splitlines()
    if "--json" in command:
        texts = ["".join(h["text"] for h in json.loads(line)["hypotheses"][:1]) for line in texts]
    return Run(user + system, peak / 1024, texts)


def quickest(programs: Sequence[str], grammar: Path, audio: list[Path], repeats: int) -> list[Run]:
    turns = [[run(program, grammar, audio) for program in programs] for _ in range(repeats)]
    return [min(runs) for runs in zip(*turns, strict=True)]


def jsgf_for(path: Path) -> str:
    """The grammar as PocketSphinx takes it: JSGF, with its words in lower case."""
    text = path.read_text()
    if path.suffix == ".txt":
        return f"#JSGF V1.0; grammar g; public <g> = {' | '.join(text.split())};"
    return re.sub(r"\bI\b", "i", text)


def as_files(clips: Sequence[Clip], folder: Path) -> list[Path]:
    paths = [folder / f"{number}.wav" for number in range(len(clips))]
    for clip, path in zip(clips, paths, strict=True):
        soundfile.write(path, tasks.pcm(clip), 16_000)
    return paths


def race(
    task: str, grammar_name: str, count: int, programs: list[str], folder: Path, repeats: int
) -> Iterator[list[str]]:
    """The last program is the peer."""
    clips, source = tasks.clips(task), tasks.SPEECH / "tasks" / task / grammar_name
    clips = [clips[i] for i in np.random.default_rng(0).permutation(len(clips))[:count]]
    (folder / "grammar.jsgf").write_text(jsgf_for(source))
    grammar = olgm.Grammar.load(source)
    runs = quickest(programs, folder / "grammar.jsgf", as_files(clips, folder), repeats)
    for program, own in zip(programs, runs, strict=True):
        right = [
            bool(words := grammar.parse(text)) and is_right(clip, grammar.meaning(words))
            for clip, text in zip(clips, own.texts, strict=True)
            if clip.kind == VALID
        ]
        work = f"{len(clips):,} clips of {task}, {len(grammar.words):,} words"
        ratio = f"{runs[-1].seconds / own.seconds:.1f}"
        yield [work, program, percent(right), f"{own.seconds:.2f}", f"{own.megabytes:.0f}", ratio]


def starts(folder: Path, repeats: int) -> Iterator[list[str]]:
    lines = english_dictionary().read_text().splitlines()
    words = [word for line in lines if (word := line.split()[0]).isalpha()]
    audio = as_files(tasks.clips("commands")[:1], folder)
    for count in (10, 2000, 50_000):
        chosen = np.random.default_rng(0).choice(words, count, replace=False)
        (folder / "words.txt").write_text("\n".join(chosen))
        (folder / "grammar.jsgf").write_text(jsgf_for(folder / "words.txt"))
        # PocketSphinx's time grows faster than the vocabulary, so it sits out the largest.
        programs = [*OURS[::2], *["PocketSphinx"] * (count <= 2000)]
        runs = quickest(programs, folder / "grammar.jsgf", audio, 2 * repeats)
        for program, own in zip(programs, runs, strict=True):
            yield [f"{count:,}", program, f"{own.seconds:.2f}", f"{own.megabytes:.0f}"]


@click.command(help=__doc__)
@click.option("--repeats", default=3, help="The quickest counts.")
def main(repeats: int) -> None:
    whisper_text.model()
    avx2 = [AVX2] if "cpuid_fault" in Path("/proc/cpuinfo").read_text() else []
    races = [
        ("commands", "grammar.txt", 1300, [*OURS, *avx2, "PocketSphinx"]),
        ("coffee", "grammar.jsgf", 189, [*OURS[::2], *avx2, "PocketSphinx"]),
        ("commands", "grammar-2000.txt", 500, [*OURS[::2], "PocketSphinx"]),
        ("commands", "grammar.txt", 100, [OURS[0], "faster-whisper"]),
        ("coffee", "grammar.jsgf", 60, [OURS[0], "faster-whisper"]),
    ]
    with tempfile.TemporaryDirectory() as name:
        print_table(
            "From start to the first result",
            "Each program starts, compiles a list of random words and recognizes one clip.",
            ["Words", "Program", "CPU, s", "Peak, MB"],
            starts(Path(name), repeats),
        )
        print_table(
            "Whole processes against peers",
            "Each program reads WAV files, and its CPU time counts start-up and every thread. "
            f"The programs take turns, and each one's quickest run of {repeats} counts. "
            "PocketSphinx has `bestpath=False`. faster-whisper runs tiny.en in 8 bits with a "
            "beam of 1, and is right where its text is the grammar's sentence. olgm's time "
            "includes rejection, and its accuracy is before it. For AVX2 alone, the processor's "
            "wider instructions are hidden from the program.",
            ["Work", "Program", "Recognized", "CPU, s", "Peak, MB", "Times the peer's speed"],
            (row for each in races for row in race(*each, Path(name), repeats)),
        )


if __name__ == "__main__":
    main()

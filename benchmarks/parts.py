"""What the parts of one process cost: the search, rejection, threads and streams, as Markdown.

OLGM_SPEECH=FOLDER python -m benchmarks.parts
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import kaldi_decoder
import kaldifst
import numpy as np
import pocketsphinx

import olgm
from benchmarks import tasks
from benchmarks.speed import jsgf_for
from benchmarks.tables import percent, print_table
from olgm._viterbi import Viterbi
from olgm.data.manifest import VALID, Clip
from olgm.recognition.recognizer import observe
from olgm.search.decoder import DecoderStream

RATE = 16_000
REPEATS = 5
WORK = [("commands", "grammar.txt", 200), ("coffee", "grammar.jsgf", 20)]


def race(contenders: Sequence[Callable[..., Any]], items: Sequence[Any]) -> tuple[list, list]:
    """Each contender's least CPU seconds for all the items, taking turns, and its answers."""
    seconds, answers = [np.inf] * len(contenders), [[] for _ in contenders]
    for _ in range(REPEATS):
        for i, contender in enumerate(contenders):
            start = time.process_time()
            answers[i] = [contender(item) for item in items]
            seconds[i] = min(seconds[i], time.process_time() - start)
    return seconds, answers


def valid_clips(task: str, count: int) -> list[Clip]:
    clips = [clip for clip in tasks.clips(task) if clip.kind == VALID]
    return clips[:: max(len(clips) // count, 1)]


def pocketsphinx_for(grammar: Path) -> Callable[[np.ndarray], object]:
    decoder = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL")
    decoder.add_jsgf_string("g", jsgf_for(grammar))
    decoder.activate_search("g")

    def decode(samples: np.ndarray) -> object:
        decoder.start_utt()
        decoder.process_raw(samples.tobytes(), full_utt=True)
        decoder.end_utt()
        return decoder.hyp()

    return decode


def audio_to_result(task: str, grammar: str, count: int) -> list[str]:
    path = tasks.SPEECH / "tasks" / task / grammar
    ours, clips = olgm.Recognizer(path), list(map(tasks.pcm, valid_clips(task, count)))
    peer = pocketsphinx_for(path)

    def unverified(samples: np.ndarray) -> object:
        stream = DecoderStream(ours.compiled.decoder, judged=False)
        ours.compiled.feed(stream, observe(ours.model, (samples, RATE)))
        return stream.partial()

    (own, bare, other), _ = race([lambda x: ours.recognize((x, RATE)), unverified, peer], clips)
    heard = sum(map(len, clips)) / RATE
    times = (f"{1000 * each / heard:.2f}" for each in (own, other))
    return [task, *times, f"{other / own:.1f}", f"{100 * (1 - bare / own):.0f}"]


def as_fst(graph: olgm.Graph) -> Any:
    arcs = zip(graph.source, graph.target, graph.unit, graph.word, graph.weight, strict=True)
    # The first line's source is the start state.
    lines = [
        f"{source} {target} {unit + 1} {max(word + 1, 0)} {-weight}"
        for source, target, unit, word, weight in sorted(arcs, key=lambda a: a[0] != graph.start)
    ]
    lines += [f"{state} {-weight}" for state, weight in enumerate(graph.final) if weight > -np.inf]
    return kaldifst.StdConstFst(kaldifst.compile("\n".join(lines)))


def search_alone(grammar: str, count: int) -> Iterator[list[str]]:
    clips = valid_clips("commands", count)
    compiled = olgm.Recognizer(tasks.SPEECH / "tasks/commands" / grammar, model="sphinx").compiled
    graph, search = compiled.decoder.graph, compiled.search
    matrices = [compiled.scorer(observe(compiled.model, clip.source)) for clip in clips]
    options = kaldi_decoder.FasterDecoderOptions(beam=search.beam, max_active=search.max_active)
    kaldi = kaldi_decoder.FasterDecoder(fst := as_fst(graph), options)
    decodables = [kaldi_decoder.DecodableCtc(matrix) for matrix in matrices]

    def peer(i: int) -> str:
        kaldi.decode(decodables[i])
        words = kaldifst.get_linear_symbol_sequence(kaldi.get_best_path()[1])[2]
        return " ".join(graph.words[word - 1] for word in words)

    def ours(nbest: int, ranks: int, i: int) -> str:
        viterbi = Viterbi(compiled.decoder.layout, search.beam, search.max_active, nbest, ranks)
        viterbi.advance(matrices[i])
        return " ".join(graph.words[word] for word, _ in viterbi.sentences(True)[0][1] if word >= 0)

    contenders = {
        "Kaldi's FasterDecoder": peer,
        "olgm, N = 1": partial(ours, 1, 0),
        "olgm, N = 15": partial(ours, 15, 0),
        "olgm, N = 15 and 20 ranks": partial(ours, 15, 20),
    }
    seconds, answers = race(list(contenders.values()), range(len(clips)))
    del fst  # the peer does not keep it alive
    for name, own, texts in zip(contenders, seconds, answers, strict=True):
        right = percent([clip.text == text for clip, text in zip(clips, texts, strict=True)])
        cost = f"{1e6 * own / sum(map(len, matrices)):.1f}"
        yield [f"{len(graph.words):,}", name, right, cost, f"{seconds[0] / own:.1f}"]


def two_threads(task: str, grammar: str, count: int) -> list[str]:
    recognizer = olgm.Recognizer(tasks.SPEECH / "tasks" / task / grammar)
    clips = [(tasks.pcm(clip), RATE) for clip in valid_clips(task, 2 * count)]

    def seconds(threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            list(pool.map(recognizer.recognize, clips))
            return time.perf_counter() - start

    one, two = np.min([[seconds(1), seconds(2)] for _ in range(REPEATS)], axis=0)
    return [task, f"{one / two:.2f}"]


def one_long_utterance(seconds: int) -> list[str]:
    """Numbers without end: a looping grammar is what leaves the most histories behind."""
    stream = olgm.Recognizer(tasks.grammar("numbers")).stream(RATE)
    clips = cycle(map(tasks.pcm, valid_clips("numbers", 20)))
    samples = np.concatenate([next(clips) for _ in range(seconds)])[: seconds * RATE]
    start, partials = time.process_time(), 0.0
    for chunk in np.split(samples, 2 * seconds):
        stream.feed(chunk)
        before = time.process_time()
        stream.partial()
        partials += time.process_time() - before
    stream.finish()
    rest = time.process_time() - start - partials
    return [f"{seconds:,}", f"{1000 * rest / seconds:.2f}", f"{500 * partials / seconds:.2f}"]


def main() -> None:
    print_table(
        "From samples to a result, within one process",
        "Times are the CPU's, for each second of valid clips. Rejection is all that the default "
        "model's recognizer does beyond finding one sentence.",
        ["Task", "olgm, ms", "PocketSphinx, ms", "Times its speed", "Rejection's share, %"],
        (audio_to_result(*work) for work in WORK),
    )
    print_table(
        "The search alone",
        "Both decoders get the Sphinx model's graph and scores, with the same beam and limit on "
        "active states. Kaldi's finds one sentence.",
        ["Words", "Decoder", "Recognized", "µs a frame", "Times Kaldi's speed"],
        (row for size in (448, 2000) for row in search_alone(f"grammar-{size}.txt", 20)),
    )
    print_table(
        "Two threads that share a recognizer",
        "",
        ["Task", "Times one thread's throughput"],
        (two_threads(*work) for work in WORK),
    )
    print_table(
        "One long utterance",
        "A stream of numbers is asked for a partial result twice a second.",
        ["Seconds", "CPU for each second, ms", "One partial result, ms"],
        map(one_long_utterance, (6, 60, 600)),
    )


if __name__ == "__main__":
    main()

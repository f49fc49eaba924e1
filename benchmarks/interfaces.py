"""The speed of `listen`, `serve` and the embedded tracker, against peers, as Markdown.

OLGM_SPEECH=FOLDER python -m benchmarks.interfaces
"""

import asyncio
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.ping import Ping

import olgm
from benchmarks import tasks
from benchmarks.home_assistant import cpu_seconds, server
from benchmarks.parts import pocketsphinx_for, race, valid_clips
from benchmarks.tables import print_table
from olgm.audio.silero import FRAME, RATE
from olgm.hosts.export import c_header
from olgm.hosts.wyoming import CHUNK_SAMPLES

GRAMMAR = tasks.SPEECH / "tasks/coffee/grammar.jsgf"
COMMANDS = 20
PATIENCE = 0.1  # seconds to wait for an answer after each frame of silence; none takes so long
RATIO = "Times the peer's speed"
UNITS = (40, 126, 1025, 5000, 50_000)


def three_second_commands() -> list[np.ndarray]:
    listener = olgm.Listener(olgm.Recognizer(GRAMMAR))
    spoken = [u for clip in valid_clips("coffee", 200) for u in listener.listen(clip.source)]
    orders = [u.samples for u in spoken if u.result.accepted]
    nearest = sorted(orders, key=lambda samples: abs(len(samples) - 3 * RATE))[:COMMANDS]
    return [(samples * 32767).astype(np.int16) for samples in nearest]


def listen(commands: list[np.ndarray]) -> tuple[list[float], float]:
    """The delays from the frame that ends each pause, and the CPU time after start-up."""
    command = [sys.executable, "-m", "olgm", "listen", "-g", GRAMMAR]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def delay(samples: np.ndarray) -> float:
            process.stdin.write(bytes(RATE) + samples.tobytes())
            time.sleep(5 * PATIENCE)
            for _ in range(2 * RATE // FRAME):
                start = time.perf_counter()
                process.stdin.write(bytes(2 * FRAME))
                if select.select([process.stdout], [], [], PATIENCE)[0]:
                    process.stdout.read(1 << 16)
                    return time.perf_counter() - start
            raise TimeoutError("olgm listen gave no answer")

        time.sleep(2)
        delay(commands[0])
        before = cpu_seconds(process.pid)
        return list(map(delay, commands)), cpu_seconds(process.pid) - before


def serve(commands: list[np.ndarray]) -> tuple[list[float], float]:
    """The delays from each request's last event, and the CPU time after start-up."""

    async def delay(samples: np.ndarray) -> float:
        async with AsyncClient.from_uri(uri) as client:
            await client.write_event(AudioStart(RATE, 2, 1).event())
            for chunk in np.split(samples, range(CHUNK_SAMPLES, len(samples), CHUNK_SAMPLES)):
                await client.write_event(AudioChunk(RATE, 2, 1, chunk.tobytes()).event())
            await client.write_event(Ping().event())  # live audio would be taken in by now
            await client.read_event()
            start = time.perf_counter()
            await client.write_event(AudioStop().event())
            await client.read_event()
            return time.perf_counter() - start

    with server("--grammar", GRAMMAR) as (uri, pid, _):
        asyncio.run(delay(commands[0]))
        before = cpu_seconds(pid)
        return [asyncio.run(delay(each)) for each in commands], cpu_seconds(pid) - before


def answers(commands: list[np.ndarray]) -> Iterator[list[str]]:
    peer = race([pocketsphinx_for(GRAMMAR)], commands)[0][0] / len(commands)
    yield ["PocketSphinx", f"{1000 * peer:.1f}", "", "1.00", f"{1000 * peer:.1f}", "1.0"]
    for name, interface in {"olgm listen": listen, "olgm serve": serve}.items():
        delays, cpu = interface(commands)
        mean, cpu = np.mean(delays), cpu / len(commands)
        times = [f"{1000 * each:.1f}" for each in (mean, max(delays), cpu)]
        yield [name, *times[:2], f"{mean / peer:.2f}", times[2], f"{peer / cpu:.1f}"]


def trackers(folder: Path) -> Iterator[list[str]]:
    (folder / "verifier.h").write_text(c_header(olgm.Verifier.default("ctc")))
    source = Path(__file__).with_name("header.cpp")
    build = ["c++", "-O2", "-I", olgm.get_include(), "-I.", source, "-o", "header"]
    subprocess.run(build, cwd=folder, check=True)
    for units in UNITS:
        output = subprocess.check_output(["./header", str(units)], cwd=folder)
        header, peer, verdict = map(float, output.split())
        scores = np.random.default_rng(0).normal(-10, 3, (100, units)).astype(np.float32)
        contenders = [
            lambda block: olgm.GarbageTracker(silence=[0]).update(block),
            lambda block: np.sort(np.partition(block, -20)[:, -20:]),
        ]
        python, numpy = (1e6 * each / 2000 for each in race(contenders, [scores] * 20)[0])
        figures = [header, peer / header, python, numpy / python, verdict]
        yield [f"{units:,}", *(f"{each:.2f}" for each in figures)]


def main() -> None:
    commands = three_second_commands()
    seconds = np.mean(list(map(len, commands))) / RATE
    print_table(
        "Answering a spoken command",
        f"Each program hears {COMMANDS} coffee orders of {seconds:.1f} s on average, once it has "
        "started. The delay runs from the end of the pause for `listen`, and from the end of the "
        "audio for `serve`. PocketSphinx decodes each order as a whole, and finds no pauses.",
        ["Program", "Mean delay, ms", "Longest, ms", "Share of the peer's", "CPU, ms", RATIO],
        answers(commands),
    )
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "The tracker in a host",
            "It keeps the 20 best of a frame's random scores. The peer of `olgm.h`, at `-O2`, is "
            "C++'s `partial_sort_copy`. That of `GarbageTracker`, on 100 frames at once, is "
            "numpy's `partition`. The verdict is an exported verifier's, on five words.",
            ["Units", "olgm.h, µs a frame", RATIO, "Python, µs a frame", RATIO, "Verdict in C, µs"],
            trackers(Path(folder)),
        )


if __name__ == "__main__":
    main()

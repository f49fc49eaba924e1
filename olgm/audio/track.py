"""One audio track's frames, with a `Gap` wherever FFmpeg's account shows that some are missing.

FFmpeg passes over most damage without an error. What that leaves is a jump in the timestamps,
bytes that no packet came from, or an end that comes before the promised one.
"""

from collections.abc import Callable, Iterator
from typing import Any

import av
from av.container import InputContainer

from olgm.audio.gap import Gap
from olgm.audio.promises import Promise, format_of

# What is said of the input.
DAMAGED = "is damaged part of the way through"
SHORT = "is shorter than its header says"
BROKEN_END = "is damaged or cut off at its end"

TAGS = (b"ID3", b"TAG", b"APETAG")  # which lie between MP3 files that were joined
UNSTAMPED = ("mp3", "aac", "ac3", "eac3", "amr")  # FFmpeg makes their timestamps by counting
FROM_ZERO = ("flac", "wv", "ogg", "matroska", "asf")  # unless cut from a longer stream

# Seconds by which a whole file's timestamps may stray. Recorders take the loosest from a clock.
EXACT = 1e-6
JITTER = {"flac": EXACT, "wv": EXACT, "matroska": 0.1, "mov": 0.1, "asf": 0.1}
USUAL_JITTER = 0.03
SMALLEST_JUMP = 0.01  # that counts where bytes went unread too
LONGEST_GAP = 3600  # seconds; a larger jump is taken for a damaged timestamp

HEADER_BYTES = 1024  # before the first packet, besides the codec's own
FRAMING_BYTES = 160  # between packets or after them: a page's header and a short tag
INDEX_BYTES = 32  # for each fragment of an MP4, at its end
MAX_RETRIES = 1000  # each of which passes over 64 KB of a damaged Ogg


class Track:
    """The first audio track. `holds` says whether the input has a number of bytes."""

    def __init__(
        self, container: InputContainer, promise: Promise, holds: Callable[[int], bool]
    ) -> None:
        self._container, self._promise, self._holds = container, promise, holds
        self._stream, self._format = container.streams.audio[0], format_of(container)
        self._tick = float(self._stream.time_base or 0)
        self._bytes = _Ledger(paged=self._format == "ogg")
        self._clock: float | None = None  # the time that the next frame should have
        self._others_end = 0.0  # the time that the other tracks have reached
        self._seconds, self._good_bytes, self._largest_good = 0.0, 0, 0  # of what was decoded
        self._bad_bytes = 0  # in packets that failed since the last good one
        codec = self._stream.codec_context
        self._header_bytes = HEADER_BYTES + codec.extradata_size
        counted = self._format in ("caf", "nistsphere") and codec.name.startswith("pcm")
        self._jitter = EXACT if counted else JITTER.get(self._format, USUAL_JITTER)
        codec.thread_count, codec.options = 1, {"err_detect": "crccheck+explode"}

    def seek(self, seconds: float) -> None:
        self._container.seek(round(seconds * av.time_base))
        self._clock, self._bytes.end = None, 0

    def frames(self) -> Iterator[av.AudioFrame | Gap]:
        stamped, ledger = self._format not in UNSTAMPED, self._bytes
        jumped, unexplained = False, 0
        for frame in self._decoded():
            if frame is None:
                jumped = True
                continue
            rate, clock, pts = frame.sample_rate, self._clock, frame.pts
            time = (clock or 0.0) if pts is None else pts * self._tick
            jump = 0.0 if clock is None else time - clock
            unread, ledger.unread = ledger.unread, 0
            if jumped or self._bad_bytes:
                yield _gap(jump if stamped else self._seconds_in(self._bad_bytes), rate)
                jumped, self._bad_bytes = False, 0
            elif frame.is_corrupt or (
                stamped and jump > (SMALLEST_JUMP if unread else self._jitter)
            ):
                jumped, unexplained = True, 0
                continue  # this frame's own time may be wrong, so the next one's sizes the gap
            elif jump < -self._jitter:  # a new link of a chained Ogg, after headers of its own
                unexplained = 0
            elif ledger.paged and (unread or unexplained):
                # An Ogg's page may be stamped by counting, so that the jump comes later or never.
                if unexplained:
                    yield Gap(0, DAMAGED)
                unexplained = unread
            seconds = frame.samples / rate
            self._clock, self._seconds = time + seconds, self._seconds + seconds
            yield frame
        if cause := DAMAGED if jumped or unexplained else self._lost_end():
            yield Gap(0, cause)

    def _decoded(self) -> Iterator[av.AudioFrame | None]:
        """Frames, and None where FFmpeg lost its way."""
        for _ in range(MAX_RETRIES):
            try:
                for packet in self._container.demux():
                    if size := packet.size:
                        if not self._bytes.runs and self._lost_start(packet):
                            self._clock = 0.0
                        self._bytes.add(packet.pos, size)
                    if packet.stream is self._stream:
                        yield from self._decode(packet, size)
                    elif packet.pts is not None:
                        end = (packet.pts + (packet.duration or 0)) * (packet.time_base or 0)
                        self._others_end = max(self._others_end, float(end))
                return
            except av.FFmpegError:
                yield None

    def _decode(self, packet: Any, size: int) -> list[av.AudioFrame]:
        # The MP3 decoder would pass over a run of zeros without a word.
        blank = self._format == "mp3" and self._is_outsized(size) and not bytes(packet)[0]
        try:
            frames: list[av.AudioFrame] | None = None if blank else packet.decode()
        except av.FFmpegError:
            frames = [] if bytes(packet).startswith(TAGS) else None
        if frames is None:
            self._bad_bytes += size
            if self._clock is None and packet.pts is not None:
                self._clock = packet.pts * self._tick
        elif frames:
            self._good_bytes += size
            if size > self._largest_good:
                self._largest_good = size
        return frames or []

    def _is_outsized(self, size: int) -> bool:
        return size > self._largest_good + FRAMING_BYTES

    def _seconds_in(self, size: int) -> float:
        """At the bit rate so far."""
        return size * self._seconds / max(self._good_bytes, 1)

    def _lost_start(self, first: Any) -> bool:
        if self._format not in FROM_ZERO or (first.pts or 0) * first.time_base <= self._jitter:
            return False
        # A piece of a longer stream starts late too, but it has nothing unread before that.
        promised = self._format in ("flac", "asf") and self._promise.seconds > 0
        return promised or (first.pos or 0) > self._header_bytes

    def _lost_end(self) -> str | None:
        form, (seconds, size) = self._format, self._promise
        reached = self._clock or 0.0
        if form in ("matroska", "asf"):  # they state the length of their longest track
            reached = max(reached, self._others_end)
        # The packets of MP4 and WavPack come with their sizes, so none is incomplete by design.
        if self._bad_bytes and (not self._good_bytes or form in ("mov", "wv")):
            return DAMAGED
        # The length of joined MP3 files is an estimate, so bytes must be missing too.
        unmet = form != "mp3" or self._bytes.span - self._bad_bytes < size - FRAMING_BYTES
        if (reached < seconds - self._jitter and unmet) or not self._holds(size):
            return SHORT
        # A stopped recorder's last packet is incomplete, so only more than that is a loss.
        if form != "mp3" and self._is_outsized(self._bad_bytes):
            return BROKEN_END
        if (spare := self._spare_bytes()) is None:
            return None
        end = (self._bytes.end or self._header_bytes) + spare + FRAMING_BYTES
        return (DAMAGED if form == "aac" else BROKEN_END) if self._holds(end) else None

    def _spare_bytes(self) -> int | None:
        """How many may follow the last packet; None if tags or an index of any size may."""
        ledger = self._bytes
        match self._format:
            case "ogg":
                return 0
            case "matroska" if not self._promise.seconds:
                return ledger.largest
            case "mov" if not self._stream.frames:  # in fragments
                return ledger.largest + INDEX_BYTES * ledger.runs
            case "aac":  # whose positions leave out all that was skipped, a broadcast's tags too
                return ledger.largest + ledger.end // 100
        return None


class _Ledger:
    """Where in the input the packets of all tracks came from, in bytes."""

    def __init__(self, paged: bool) -> None:
        self.paged = paged  # so that packets share a page's position, and it lists their sizes
        self.start = self.end = self.largest = 0
        self.runs = 0  # of packets with nothing between them
        self.unread = 0  # before the latest packets, if that is more than framing
        self._position: int | None = None

    @property
    def span(self) -> int:
        return self.end - self.start

    def add(self, position: int | None, size: int) -> None:
        if position != self._position and position is not None:
            if position != self.end or not self.runs:
                self.start, self.runs = self.start if self.runs else position, self.runs + 1
                if self.end and position - self.end > FRAMING_BYTES:
                    self.unread = position - self.end
            self._position = self.end = position
        self.end += size + 1 + size // 64 if self.paged else size
        if size > self.largest:
            self.largest = size


def _gap(seconds: float, rate: int) -> Gap:
    return Gap(round(seconds * rate) if 0 < seconds < LONGEST_GAP else 0, DAMAGED)

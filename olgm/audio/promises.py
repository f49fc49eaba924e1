"""How much audio a header promises, as opposed to what FFmpeg estimates from the file's size."""

import re
import struct
from typing import NamedTuple

import av
from av.container import InputContainer

# Where a header states the file's size, which FFmpeg replaces with the size that it finds.
SIZE_FIELDS = {
    b"RIFF": "<4xI", b"RIFX": ">4xI", b"RF64": "<20xQ", b"riff": "<16xQ", b"FORM": ">4xI",
    b".snd": ">8xI",
}  # fmt: skip
SIZE_SLACK = 64  # bytes, since some writers count the header twice
PLACEHOLDER = 10**9  # bytes; a writer that cannot know the size states this many or more
UNFINISHED_MATROSKA = re.compile(rb"\x18S\x80g(\x01\xff{7}|\xff)")  # a segment of unknown size


class Promise(NamedTuple):
    """Either is 0 if it is not stated."""

    seconds: float = 0.0
    size: int = 0  # bytes, at least


def promise(container: InputContainer, head: bytes) -> Promise:
    """`head` is the container's first bytes."""
    stream = container.streams.audio[0]
    tick, longest = float(stream.time_base or 0), (container.duration or 0) / av.time_base
    match format_of(container):
        case "caf" if stream.codec_context.name.startswith("pcm"):
            return Promise(stream.frames * tick)
        case "flac" | "wv" | "nistsphere" | "caf" | "mov" | "asf":
            return Promise((stream.duration or 0) * tick)
        # An estimate would be given for the stream too.
        case "matroska" if not stream.duration and not UNFINISHED_MATROSKA.search(head):
            return Promise(longest)
        case "mp3":
            # An estimate gives back the size that it came from. Only an encoder's tag sets a start.
            size = int(longest * (stream.bit_rate or 0) / 8)
            return Promise(longest if stream.start_time else 0.0, size)
    if field := SIZE_FIELDS.get(head[:4]):
        (size,) = struct.unpack_from(field, head.ljust(struct.calcsize(field)))
        return Promise(size=max(size - SIZE_SLACK, 0) if size < PLACEHOLDER else 0)
    return Promise()


def format_of(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]

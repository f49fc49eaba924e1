"""The audio that a command line names."""

import os
import stat
import sys
from io import BufferedIOBase
from typing import cast

import click

from olgm.audio import Audio, Recording
from olgm.capture import Chunks, microphone

PIPE_RATE = 16_000

rate = click.option(
    "--rate",
    type=int,
    help="Samples a second of raw 16-bit PCM, which has no header. "
    f"[default: {PIPE_RATE} on standard input]",
)
channels = click.option("--channels", default=1, show_default=True, help="Channels of raw PCM.")
device = click.option("--device", help="The microphone's number, or part of its name.")


def recording(name: str, rate: int | None, channels: int) -> Recording:
    """The file of this name, or standard input for -."""
    if name != "-":
        return Recording(name, raw_rate=rate, raw_channels=channels)
    if not sys.stdin:
        raise click.UsageError("standard input is closed")
    stream = cast(BufferedIOBase, sys.stdin.buffer)
    return Recording(stream, raw_rate=PIPE_RATE if rate is None else rate, raw_channels=channels)


def check_choice(audio: str | None, device: str | None) -> None:
    if audio and device:
        raise click.UsageError("give AUDIO or --device, not both")


def endless(
    audio: str | None, device: str | None, rate: int | None, channels: int
) -> Audio | Chunks:
    """The named recording, or else standard input if it is no terminal, or else a microphone."""
    if audio or (sys.stdin and not (device or stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode))):
        return recording(audio or "-", rate, channels)
    chunks = microphone(int(device) if device and device.isdecimal() else device)
    click.echo("Listening. Press Ctrl-C to stop.", err=True)
    return chunks

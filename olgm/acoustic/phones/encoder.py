"""Getting Whisper's encoder, which is not olgm's to ship."""

import hashlib
import os
import time
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from olgm.acoustic.phones.sizes import SIZES, Encoder
from olgm.errors import OlgmError
from olgm.files import MEGABYTE, unreadable

FILE = "model.safetensors"
FOLDER_VARIABLE = "OLGM_WHISPER"
# Twice this is the longest wait: once for a read, and once for a trickle to show itself.
PATIENCE = 7  # seconds
LEAST_PROGRESS = 16_384  # bytes in that time


class EncoderUnavailableError(OlgmError):
    """The encoder is not on this machine, and the hub did not give it."""


def encoder_bytes(encoder: Encoder, download: bool = True) -> bytes:
    """Checked, from the folder that OLGM_WHISPER names, or else the hub's cache or the hub."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        return _from_folder(encoder, Path(folder))
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(encoder.repository, FILE, revision=encoder.revision)
    if isinstance(cached, str) and _is_genuine(encoder, data := _tail(encoder, Path(cached))):
        return data
    if hub.constants.HF_HUB_OFFLINE or not download:
        raise _unavailable(encoder, "HF_HUB_OFFLINE is set")
    try:
        url = hub.hf_hub_url(encoder.repository, FILE, revision=encoder.revision)
        data = b"".join(_download(encoder, url))
    except (OSError, HTTPException) as error:
        raise _unavailable(encoder, str(getattr(error, "reason", error))[:120]) from error
    if not _is_genuine(encoder, data):
        raise _unavailable(encoder, "what came has the wrong checksum")
    return data


def _download(encoder: Encoder, url: str) -> Iterator[bytes]:
    """The hub's own client would send a token and a description of this machine."""
    headers = {"Range": f"bytes={encoder.start}-{encoder.end - 1}", "User-Agent": "olgm"}
    with urlopen(Request(url, headers=headers), timeout=PATIENCE) as response:
        place = encoder.start if response.status == 206 else 0  # a mirror may send it all
        due, deadline = place + LEAST_PROGRESS, time.monotonic() + PATIENCE
        while place < encoder.end:
            if not (block := response.read1(MEGABYTE)):
                raise ConnectionError("the transfer broke off")
            yield block[max(encoder.start - place, 0) :]
            place += len(block)
            if place >= due:
                due, deadline = place + LEAST_PROGRESS, time.monotonic() + PATIENCE
            elif time.monotonic() > deadline:
                raise TimeoutError("the transfer stalled")


def _from_folder(encoder: Encoder, folder: Path) -> bytes:
    """The folder holds one model's file, or a folder for each model."""
    own = folder / Path(encoder.repository).name / FILE
    path = own if own.exists() else folder / FILE
    held = [size.encoder for size in SIZES.values() if _holds(size.encoder, folder)]
    if held and encoder not in held:
        raise EncoderUnavailableError(
            f"{folder}: it holds {held[0].repository}; put the {FILE} of {encoder.repository} "
            f"in {own.parent}"
        )
    if not _is_genuine(encoder, data := _tail(encoder, path)):
        raise OlgmError(f"{path}: not the {FILE} of {encoder.repository}; copy it again")
    return data


def _holds(encoder: Encoder, folder: Path) -> bool:
    paths = folder / FILE, folder / Path(encoder.repository).name / FILE
    return any(path.is_file() and path.stat().st_size == encoder.end for path in paths)


def _tail(encoder: Encoder, path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(encoder.start)
            return file.read(encoder.end - encoder.start)
    except OSError as error:
        raise unreadable(path, error) from error


def _is_genuine(encoder: Encoder, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == encoder.sha256


def _unavailable(encoder: Encoder, cause: str) -> EncoderUnavailableError:
    return EncoderUnavailableError(
        f"{encoder.repository}: cannot download it ({cause}); connect once, or set "
        f"{FOLDER_VARIABLE} to a folder that holds its {FILE}"
    )

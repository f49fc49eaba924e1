"""Acoustic models: audio in, a score for each unit and frame out."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import cast

from olgm.acoustic.model import AcousticModel
from olgm.acoustic.phones.sizes import BASE, SIZES, SMALL, Size
from olgm.core.evidence import Settings
from olgm.files import StrPath

# olgm-en-1 was an earlier training of the small model, which inherits its verifiers.
NEURAL_NAMES = {**SIZES, BASE.name: BASE, SMALL.name: SMALL, "olgm-en-1": SMALL}
SPHINX_NAMES = ("sphinx", "en-us", "sphinx-en-us")
HUB_NAMES = ("facebook/wav2vec2-base-960h", "nvidia/parakeet-ctc-0.6b")


def load_model(name: StrPath | None = None) -> AcousticModel:
    """Load "neural" (the default), "small", "sphinx", a folder, or a Hugging Face CTC model."""
    if name is None:
        return _default()
    folder = Path(name)
    # A Sphinx folder that is called en-us still means itself.
    if not (folder / "mdef").exists():
        if name in NEURAL_NAMES:
            return _neural(NEURAL_NAMES[str(name)])
        if name in SPHINX_NAMES:
            return _sphinx()
    if _is_onnx(folder):
        from olgm.acoustic.onnx_ctc import OnnxModel

        return OnnxModel(name)
    if folder.is_dir() and not (folder / "config.json").exists():
        from olgm.acoustic.sphinx.model import SphinxModel

        return SphinxModel(name)
    from olgm.acoustic.ctc import CtcModel  # imports torch

    return CtcModel(name)


def model_named_in(stored: Iterable[Settings]) -> str | None:
    """The model that a verifier or saved evidence was made with, if olgm knows where to get it."""
    names = (str(settings.get("model")) for settings in stored)
    known = (*NEURAL_NAMES, *SPHINX_NAMES, *HUB_NAMES)
    return next((name for name in names if name in known), None)


def _is_onnx(path: Path) -> bool:
    """A Hugging Face folder may hold an export beside its own weights, which are preferred."""
    if path.suffix == ".onnx" and not path.is_dir():
        return True
    return any([*path.glob("*.onnx"), *path.glob("onnx/*.onnx")]) and not any(
        path.glob("*.safetensors")
    )


@cache
def _default() -> AcousticModel:
    from olgm.acoustic.phones.encoder import EncoderUnavailableError
    from olgm.acoustic.phones.model import PhoneModel

    try:
        return _neural(BASE)
    except EncoderUnavailableError as error:
        try:
            name, model = "small", cast(AcousticModel, PhoneModel(SMALL, download=False))
        except EncoderUnavailableError:
            name, model = "Sphinx", _sphinx()
        logging.getLogger("olgm").warning("Using the less accurate %s model. %s.", name, error)
        return model


def _neural(size: Size) -> AcousticModel:
    from olgm.acoustic.phones.model import shared

    return shared(size)


@cache
def _sphinx() -> AcousticModel:
    from olgm.acoustic.sphinx.model import SphinxModel

    return SphinxModel()

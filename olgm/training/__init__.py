"""Fitting verifiers to labelled scores or recordings."""

from olgm.manifest import Clip, read_manifest
from olgm.table import ScoreTable, read_table
from olgm.training.corpus import Example, decode_clips, load_examples, read_data, save_examples
from olgm.training.fit import Fit, fit_verifier

__all__ = [
    "Clip",
    "Example",
    "Fit",
    "ScoreTable",
    "decode_clips",
    "fit_verifier",
    "load_examples",
    "read_data",
    "read_manifest",
    "read_table",
    "save_examples",
]

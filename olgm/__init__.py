"""Grammar-bound speech recognition that can say "that was not a command"."""

from pathlib import Path

from olgm.acoustic import load_model
from olgm.decoder import Decoder
from olgm.errors import OlgmError
from olgm.evidence import Evidence, Hypothesis, Search, Units, Word
from olgm.garbage import GarbageTracker
from olgm.grammar import Grammar
from olgm.graph import Arc, Graph
from olgm.hosts.text import verify
from olgm.listening import Endpointing, Listener, Utterance
from olgm.recognizer import Recognizer, Stream
from olgm.result import Result
from olgm.verifier import Verifier

__all__ = [
    "Arc",
    "Decoder",
    "Endpointing",
    "Evidence",
    "GarbageTracker",
    "Grammar",
    "Graph",
    "Hypothesis",
    "Listener",
    "OlgmError",
    "Recognizer",
    "Result",
    "Search",
    "Stream",
    "Units",
    "Utterance",
    "Verifier",
    "Word",
    "get_include",
    "load_model",
    "verify",
]


def get_include() -> str:
    """The folder that holds olgm.h, for a C or Cython build."""
    return str(Path(__file__).parent / "include")

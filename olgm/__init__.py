"""Grammar-bound speech recognition that can say "that was not a command"."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# A host that embeds only the plugin should not pay for loading a recognizer, and the
# command line must be able to catch Ctrl-C before numpy loads.
_LAZY = {
    "Arc": "search.graph",
    "Decoder": "search.decoder",
    "GARBAGE": "search.graph",
    "Endpointing": "recognition.endpointing",
    "Evidence": "core.evidence",
    "GarbageTracker": "core.tracker",
    "Grammar": "grammar",
    "Graph": "search.graph",
    "Hit": "recognition.spotting.spotter",
    "Hypothesis": "core.evidence",
    "Listener": "recognition.listening",
    "OlgmError": "errors",
    "PADDING": "recognition.padding",
    "Recognizer": "recognition.recognizer",
    "Result": "core.result",
    "Search": "search.settings",
    "Segment": "core.tracker",
    "Spotter": "recognition.spotting.spotter",
    "Stream": "recognition.recognizer",
    "Tokens": "grammar.ctc",
    "Units": "search.settings",
    "Utterance": "recognition.listening",
    "Verifier": "verifier",
    "Wildcard": "core.evidence",
    "Word": "core.evidence",
    "load_model": "acoustic",
    "verify": "hosts.text",
    "verify_ctc": "hosts.ctc",
}

if TYPE_CHECKING:
    from olgm.acoustic import load_model
    from olgm.core.evidence import Evidence, Hypothesis, Wildcard, Word
    from olgm.core.result import Result
    from olgm.core.tracker import GarbageTracker, Segment
    from olgm.errors import OlgmError
    from olgm.grammar import Grammar
    from olgm.grammar.ctc import Tokens
    from olgm.hosts.ctc import verify_ctc
    from olgm.hosts.text import verify
    from olgm.recognition.endpointing import Endpointing
    from olgm.recognition.listening import Listener, Utterance
    from olgm.recognition.padding import PADDING
    from olgm.recognition.recognizer import Recognizer, Stream
    from olgm.recognition.spotting.spotter import Hit, Spotter
    from olgm.search.decoder import Decoder
    from olgm.search.graph import GARBAGE, Arc, Graph
    from olgm.search.settings import Search, Units
    from olgm.verifier import Verifier
else:

    def __getattr__(name: str) -> object:
        if name in ("acoustic", "capture", "features", "grammar", "hosts"):
            return import_module(f"olgm.{name}")
        if name not in _LAZY:
            raise AttributeError(f"module 'olgm' has no attribute {name!r}")
        return getattr(import_module(f"olgm.{_LAZY[name]}"), name)


__all__ = [
    "GARBAGE",
    "PADDING",
    "Arc",
    "Decoder",
    "Endpointing",
    "Evidence",
    "GarbageTracker",
    "Grammar",
    "Graph",
    "Hit",
    "Hypothesis",
    "Listener",
    "OlgmError",
    "Recognizer",
    "Result",
    "Search",
    "Segment",
    "Spotter",
    "Stream",
    "Tokens",
    "Units",
    "Utterance",
    "Verifier",
    "Wildcard",
    "Word",
    "get_include",
    "load_model",
    "verify",
    "verify_ctc",
]


def get_include() -> str:
    """The folder that holds olgm.h, for a C or Cython build."""
    return str(Path(__file__).parent / "include")

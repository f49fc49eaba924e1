"""Reading OpenFst graphs, as Kaldi writes them.

The formats are read here because OpenFst's own reader trusts the sizes in a file, and gives arcs
to Python only one at a time.
"""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olgm.arrays import Floats, Ints
from olgm.core.markers import is_pause
from olgm.errors import OlgmError
from olgm.files import MEGABYTE, StrPath, read_bytes
from olgm.hosts.boundaries import with_word_ends
from olgm.hosts.tables import Transition, read_symbols, read_transitions
from olgm.search.graph import EPSILON, NO_WORD, PAUSE, Graph

MAX_GRAPH_BYTES = 1200 * MEGABYTE

_MAGIC = 2125659606
_INPUT_SYMBOLS, _OUTPUT_SYMBOLS, _ALIGNED = 1, 2, 4
_ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])
_CONST_STATE = np.dtype([("cost", "<f4"), ("first", "<u4"), ("arcs", "<u4"), ("epsilons", "<u8")])


class _Fst(NamedTuple):
    start: int
    final_costs: Floats
    arc_counts: NDArray[np.int64]
    arcs: NDArray[Any]
    symbols: dict[int, str] | None


def read_graph(
    path: StrPath,
    words: StrPath | None = None,
    *,
    transitions: StrPath | None = None,
    acoustic_scale: float = 1.0,
) -> Graph:
    """Read a binary vector or const FST, such as HCLG or TLG.

    `words` is the output symbol table, unless the FST holds its own. Input label n reads score
    column n - 1, or the pdf that the file `transitions` gives it. The graph's costs are divided by
    `acoustic_scale`, which finds the same paths as Kaldi while scores stay in nats. A word that
    stands for silence, such as !SIL, becomes a pause.
    """
    if not 1e-6 <= acoustic_scale <= 1e6:
        raise OlgmError(f"the acoustic scale is {acoustic_scale}; use a number such as 0.1 or 1")
    fst = _read_fst(path)
    symbols = fst.symbols if words is None else read_symbols(words)
    if symbols is None:
        raise OlgmError(f"{path}: it holds no output symbols; give its words.txt (--words)")
    inputs, outputs = fst.arcs["input"], fst.arcs["output"]
    labels = np.unique(outputs)
    labels = labels[labels != 0]
    if missing := [label for label in labels.tolist() if label not in symbols]:
        raise OlgmError(
            f"{words or path}: no word has the number {missing[0]}, which {path} writes; "
            "give the words.txt that the graph was made with"
        )
    spoken = np.array([not is_pause(symbols[label]) for label in labels.tolist()], bool)
    marks = np.append(NO_WORD, np.where(spoken, spoken.cumsum() - 1, PAUSE))
    table = {} if transitions is None else read_transitions(transitions)
    unit = inputs - 1 if transitions is None else _pdfs(inputs, table, transitions)
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            graph = Graph(
                source=np.repeat(np.arange(len(fst.final_costs), dtype=np.int32), fst.arc_counts),
                target=fst.arcs["target"],
                unit=unit,
                word=marks[np.where(outputs, labels.searchsorted(outputs) + 1, 0)],
                weight=fst.arcs["cost"] / -acoustic_scale,
                final=fst.final_costs / -acoustic_scale,
                words=[symbols[label] for label in labels[spoken].tolist()],
                start=fst.start,
                marks="start",
            )
        knows_phones = any(each.phone for each in table.values())
        return with_word_ends(graph, inputs, table) if knows_phones else graph
    except OlgmError as error:
        raise OlgmError(f"{path}: {error}") from error


def _pdfs(labels: Ints, table: dict[int, Transition], path: StrPath) -> Ints:
    used, places = np.unique(labels, return_inverse=True)
    try:
        pdfs = [table[label].pdf if label else EPSILON for label in used.tolist()]
    except KeyError as error:
        raise OlgmError(
            f"{path}: no pdf for transition id {error}; list those of the graph's own model"
        ) from error
    return np.array(pdfs, np.int32)[places]


class _Cursor:
    """Reading past the end raises struct.error."""

    def __init__(self, data: bytes) -> None:
        self.data, self.position = memoryview(data), 0

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.data) - self.position:
            raise struct.error
        self.position += size
        return self.data[self.position - size : self.position]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def string(self) -> str:
        return bytes(self.take(*self.unpack("<i"))).decode(errors="replace")

    def symbols(self) -> dict[int, str]:
        self.take(4)
        self.string()
        entries = [(self.string(), self.unpack("<q")[0]) for _ in range(self.unpack("<qq")[1])]
        return {number: symbol for symbol, number in entries}

    def array(self, dtype: np.dtype[Any], count: int, aligned: bool) -> NDArray[Any]:
        self.take(-self.position % 16 * aligned)
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)


def _read_fst(path: StrPath) -> _Fst:
    cursor = _Cursor(read_bytes(path, MAX_GRAPH_BYTES))
    try:
        if cursor.unpack("<i") != (_MAGIC,):
            raise OlgmError(f"{path}: not a binary FST; run fstcompile on a text one, or unzip it")
        kind, arc_kind = cursor.string(), cursor.string()
        if kind not in ("vector", "const") or arc_kind not in ("standard", "log"):
            raise OlgmError(
                f"{path}: a {kind[:30]!r} FST of {arc_kind[:30]!r} arcs; convert it with "
                "fstconvert --fst_type=vector, and use standard arcs"
            )
        version, flags, _, start, states, arcs = cursor.unpack("<iiQqqq")
        if flags & _INPUT_SYMBOLS:
            cursor.symbols()
        symbols = cursor.symbols() if flags & _OUTPUT_SYMBOLS else None
        if kind == "vector":
            return _Fst(start, *_vector_states(cursor, states), symbols)
        aligned = version == 1 or bool(flags & _ALIGNED)
        table = cursor.array(_CONST_STATE, states, aligned)
        counts = table["arcs"].astype(np.int64)
        if counts.sum() != arcs or (table["first"] != counts.cumsum() - counts).any():
            raise struct.error
        return _Fst(start, table["cost"], counts, cursor.array(_ARC, arcs, aligned), symbols)
    except struct.error as error:
        raise OlgmError(f"{path}: the FST is cut short or damaged; copy it again") from error


def _vector_states(cursor: _Cursor, states: int) -> tuple[Floats, NDArray[np.int64], NDArray[Any]]:
    costs: list[float] = []
    counts, arcs = [], bytearray()
    # An FST that was written to a pipe may give no count, and then runs to the end of the file.
    while len(costs) < states or (states < 0 and cursor.position < len(cursor.data)):
        cost, count = cursor.unpack("<fq")
        arcs += cursor.take(count * _ARC.itemsize)
        costs.append(cost)
        counts.append(count)
    return np.array(costs, np.float32), np.array(counts, np.int64), np.frombuffer(arcs, _ARC)

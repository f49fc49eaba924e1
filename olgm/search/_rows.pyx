"""Compact storage for a graph that is built from its last state back. Equal states are one."""

import numpy as np

from libc.math cimport INFINITY

from olgm.errors import OlgmError
from olgm.search import graph as graphs

cdef enum:
    MAX_STATES = 2_000_000
    MAX_BYPASS = 3  # a junction with no more ways out than this is replaced by direct arcs

cdef int32_t EPSILON = graphs.EPSILON, NO_WORD = graphs.NO_WORD
cdef uint64_t SCATTER = 0x9E3779B97F4A7C15


cdef class Rows:
    """HMM states count up from 0. Junctions, which consume no frame, count down from -1."""

    def __cinit__(self):
        self.slots.assign(64, -1)

    cpdef check_room(self, Py_ssize_t more=0):
        """Refuse a graph that has grown, or is about to grow, past the limit."""
        if <Py_ssize_t>self.states.size() + self.junction_links // 4 + more > MAX_STATES:
            raise OlgmError(
                f"grammar: its graph passes the limit of {<int>MAX_STATES:,} HMM states; use "
                "fewer words, or use its long rules in fewer places"
            )

    cpdef int32_t junction(self) except 0:
        """A new junction. It is filled later, which is how loops are closed."""
        self.junctions.push_back(Row(EPSILON, -INFINITY, 0, 0))
        return -<int32_t>self.junctions.size()

    def fill(self, int32_t junction, links, float final=-INFINITY):
        """Give a junction its links, which lead to HMM states."""
        cdef vector[Link] own = as_links(links, 0)
        self.fill_junction(junction, own, final)

    def add(self, steps, exits):
        """Add a run of states, last first: each a unit, its self-loop and its step onward."""
        cdef vector[Link] links
        cdef int32_t state = -1
        for unit, stay, leave in steps:
            if state < 0:
                links = as_links(exits, leave)
            else:
                links.assign(1, Link(state, NO_WORD, leave))
            state = self.add_state(unit, stay, links)
        return state

    def graph(self, int32_t start, words, garbage_ranks):
        """The finished graph, numbered so that a state's successor is usually the next state."""
        cdef int32_t node, states = self.states.size(), junctions = self.junctions.size()
        cdef vector[int32_t] order, number = vector[int32_t](junctions + states)
        cdef vector[Link] arcs
        cdef Py_ssize_t count = 0
        for node in range(-1, -junctions - 1, -1):
            if not self.bypassed(node, start):
                order.push_back(node)
        for node in range(states - 1, -1, -1):
            order.push_back(node)
        for node in range(<int32_t>order.size()):
            number[junctions + order[node]] = node
            self.arcs_of(order[node], start, arcs)
            count += arcs.size()

        arrays = {name: np.empty(count, np.int32) for name in ("source", "target", "unit", "word")}
        arrays["weight"] = np.empty(count, np.float32)
        arrays["final"] = np.full(order.size(), -np.inf, np.float32)
        cdef int32_t[::1] source = arrays["source"], target = arrays["target"]
        cdef int32_t[::1] unit = arrays["unit"], word = arrays["word"]
        cdef float[::1] weight = arrays["weight"], final = arrays["final"]
        count = 0
        for node in order:
            if node < 0:
                final[number[junctions + node]] = self.junctions[~node].weight
            self.arcs_of(node, start, arcs)
            for arc in arcs:
                source[count] = number[junctions + node]
                target[count] = number[junctions + arc.target]
                unit[count] = EPSILON if arc.target < 0 else self.states[arc.target].unit
                word[count], weight[count] = arc.word, arc.weight
                count += 1
        for array in arrays.values():
            array.flags.writeable = False  # so that the graph need not copy it
        start = number[junctions + start]
        return graphs.Graph(**arrays, words=words, start=start, garbage_ranks=garbage_ranks)

    cdef int32_t add_state(self, int32_t unit, float stay, vector[Link]& links) except -1:
        cdef Row row = self.store(unit, stay, links)
        cdef size_t slot = self.slot(row)
        cdef int32_t state
        if self.slots[slot] >= 0:
            self.links.resize(row.first)
            return self.slots[slot]
        self.slots[slot] = self.states.size()
        self.states.push_back(row)
        if 2 * self.states.size() > self.slots.size():
            self.check_room()
            self.slots.assign(2 * self.slots.size(), -1)
            for state in range(<int32_t>self.states.size()):
                self.slots[self.slot(self.states[state])] = state
        return self.states.size() - 1

    cdef void fill_junction(self, int32_t junction, vector[Link]& links, float final) except *:
        self.junctions[~junction] = self.store(EPSILON, final, links)
        self.junction_links += links.size()
        self.check_room()

    cdef Row store(self, int32_t unit, float weight, vector[Link]& links) except *:
        cdef int32_t first = self.links.size()
        for link in links:
            self.links.push_back(link)
        return Row(unit, weight, first, self.links.size())

    cdef size_t slot(self, Row row) noexcept:
        """Where the state that equals `row` is, or else where it would go."""
        cdef uint64_t code = (row.unit + 1) * SCATTER
        cdef size_t mask = self.slots.size() - 1, slot
        cdef int32_t i
        for i in range(row.first, row.end):
            code = ((code ^ self.links[i].target) * SCATTER ^ self.links[i].word) * SCATTER
        slot = (code >> 32) & mask
        while self.slots[slot] >= 0 and not self.equal(self.states[self.slots[slot]], row):
            slot = (slot + 1) & mask
        return slot

    cdef bint equal(self, Row first, Row second) noexcept:
        cdef int32_t i, count = first.end - first.first
        if first.unit != second.unit or first.weight != second.weight:
            return False
        if count != second.end - second.first:
            return False
        for i in range(count):
            a, b = self.links[first.first + i], self.links[second.first + i]
            if a.target != b.target or a.word != b.word or a.weight != b.weight:
                return False
        return True

    cdef void arcs_of(self, int32_t node, int32_t start, vector[Link]& arcs) except *:
        cdef Row passed, row = self.junctions[~node] if node < 0 else self.states[node]
        cdef Link link, after
        cdef int32_t i, j
        arcs.clear()
        if node >= 0 and row.weight > -INFINITY:
            arcs.push_back(Link(node, NO_WORD, row.weight))
        for i in range(row.first, row.end):
            link = self.links[i]
            if self.bypassed(link.target, start):
                passed = self.junctions[~link.target]
                for j in range(passed.first, passed.end):
                    after = self.links[j]
                    arcs.push_back(Link(after.target, link.word, link.weight + after.weight))
            else:
                arcs.push_back(link)

    cdef bint bypassed(self, int32_t node, int32_t start) noexcept:
        if node >= 0 or node == start:
            return False
        cdef Row row = self.junctions[~node]
        return row.end - row.first <= MAX_BYPASS and row.weight == -INFINITY


cdef vector[Link] as_links(links, double more) except *:
    cdef vector[Link] own
    cdef double weight
    for target, word, weight in links:
        own.push_back(Link(target, word, weight + more))
    return own

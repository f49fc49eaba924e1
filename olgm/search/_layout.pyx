"""A graph laid out for the search."""

import numpy as np

from libc.math cimport INFINITY
from libcpp cimport bool

ctypedef unsigned char uchar


cdef class Layout:
    """Immutable. `cyclic_state` is a state on or behind a cycle of epsilon arcs, or -1."""

    def __cinit__(self, graph):
        cdef Py_ssize_t i, states = len(graph.final)
        cdef const int32_t[::1] source = graph.source, target = graph.target
        cdef const int32_t[::1] unit = graph.unit, word = graph.word
        cdef const float[::1] weight = graph.weight, final = graph.final
        cdef vector[int32_t] kinds = vector[int32_t](source.shape[0]), first, order
        cdef int32_t garbage_ranks = graph.garbage_ranks
        for i in range(source.shape[0]):
            kinds[i] = 2 * source[i] + (unit[i] == EPSILON)
            self.units = max(self.units, unit[i] + 1)
        group(kinds.data(), kinds.size(), 2 * states + 1, first, order)
        self.arcs.reserve(order.size())
        for i in order:
            self.arcs.push_back(Arc(target[i], unit[i], word[i], weight[i]))
            if unit[i] == GARBAGE:
                self.arcs.back().unit = self.units
                self.garbage_ranks = garbage_ranks
        self.states.resize(states + 1)
        for i in range(states + 1):
            self.states[i] = State(first[2 * i], first[2 * i + 1], 0, FAR, False, False)
        for i in range(source.shape[0]):
            self.states[source[i]].stays |= source[i] == target[i]
        self.final.assign(&final[0], &final[0] + states)
        self.start = graph.start
        self.find_levels()
        self.find_contests()
        self.find_distances(source, target, unit)

    def next_words(self, const int32_t[::1] starts not None):
        """The first word on each path from the states `starts`, and the state after that word."""
        cdef vector[bool] seen = vector[bool](self.final.size(), False)
        cdef vector[int32_t] pending, words, targets
        cdef int32_t state, a
        cdef Arc arc
        for state in starts:
            if not 0 <= state < <int32_t>self.final.size():
                raise ValueError("no such state")
            pending.push_back(state)
        with nogil:
            while not pending.empty():
                state = pending.back()
                pending.pop_back()
                for a in range(self.states[state].first, self.states[state + 1].first):
                    arc = self.arcs[a]
                    if arc.word >= 0:
                        words.push_back(arc.word)
                        targets.push_back(arc.target)
                    elif not seen[arc.target]:
                        seen[arc.target] = True
                        pending.push_back(arc.target)
        return as_array(words), as_array(targets)

    cdef void find_levels(self) except *:
        cdef int32_t state, a, target, states = self.final.size()
        cdef vector[int32_t] waiting = vector[int32_t](states), ready
        for state in range(states):
            for a in range(self.states[state].epsilons, self.states[state + 1].first):
                waiting[self.arcs[a].target] += 1
        for state in range(states):
            if not waiting[state]:
                ready.push_back(state)
        while not ready.empty():
            state = ready.back()
            ready.pop_back()
            self.levels = max(self.levels, self.states[state].level + 1)
            for a in range(self.states[state].epsilons, self.states[state + 1].first):
                target = self.arcs[a].target
                self.states[target].level = max(
                    self.states[target].level, self.states[state].level + 1
                )
                waiting[target] -= 1
                if not waiting[target]:
                    ready.push_back(target)
        self.cyclic_state = -1
        for state in range(states):
            if waiting[state]:
                self.cyclic_state = state
                break

    cdef void find_contests(self) except *:
        """Rivals can meet only behind a word. A list of single words has few such states."""
        cdef vector[unsigned char] behind = vector[uchar](self.final.size())
        cdef vector[int32_t] pending
        cdef int32_t state, a
        for a in range(<int32_t>self.arcs.size()):
            if self.arcs[a].word >= 0:
                pending.push_back(self.arcs[a].target)
        while not pending.empty():
            state = pending.back()
            pending.pop_back()
            if not behind[state]:
                behind[state] = True
                for a in range(self.states[state].first, self.states[state + 1].first):
                    pending.push_back(self.arcs[a].target)
        for state in range(<int32_t>self.final.size()):
            for a in range(self.states[state].first, self.states[state].epsilons):
                self.states[state].contested |= behind[self.arcs[a].target]

    cdef void find_distances(
        self, const int32_t[::1] source, const int32_t[::1] target, const int32_t[::1] unit
    ) except *:
        """Search backward from the final states, breadth first."""
        cdef vector[int32_t] now, later, first, incoming
        group(&target[0] if len(target) else NULL, len(target), self.final.size(), first, incoming)
        cdef int32_t state, distance
        cdef Py_ssize_t i
        for state in range(<int32_t>self.final.size()):
            if self.final[state] > -INFINITY:
                now.push_back(state)
        for distance in range(FAR):
            while not now.empty():
                state = now.back()
                now.pop_back()
                if self.states[state].distance != FAR:
                    continue
                self.states[state].distance = distance
                for i in range(first[state], first[state + 1]):
                    if unit[incoming[i]] == EPSILON:
                        now.push_back(source[incoming[i]])
                    else:
                        later.push_back(source[incoming[i]])
            now.swap(later)
        for state in range(<int32_t>self.final.size()):
            self.farthest = max(self.farthest, self.states[state].distance)


cdef as_array(vector[int32_t]& values):
    if values.empty():
        return np.empty(0, np.int32)
    return np.array(<int32_t[:values.size()]>values.data())


cdef void group(
    const int32_t* keys, size_t length, size_t count, vector[int32_t]& first, vector[int32_t]& order
) except *:
    """Order `length` places by their keys, and find where each of `count` keys starts there."""
    cdef size_t i
    first.assign(count + 2, 0)
    order.resize(length)
    for i in range(length):
        first[keys[i] + 2] += 1
    for i in range(count):
        first[i + 2] += first[i + 1]
    for i in range(length):
        order[first[keys[i] + 1]] = i
        first[keys[i] + 1] += 1

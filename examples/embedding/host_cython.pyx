# cython: language_level=3, boundscheck=False, wraparound=False
"""The same decoder in Cython, with its search outside the GIL."""

import numpy as np

from libc.math cimport INFINITY
from libc.string cimport memset

from olgm.tracker cimport olgm_init, olgm_tracker, olgm_update  # olgm

cdef extern from "verifier.h" nogil:  # olgm: written by `olgm export`
    int VERIFIER_RANKS
    bint verifier_accepts(const olgm_tracker *, const double *, int, double *)

cdef enum:
    UNITS = 16
    WORDS = 5
    STATES = 4

cdef double BEAM = 40.0
cdef int[WORDS][STATES] UNIT_OF
UNIT_OF = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15], [3, 9, 6, 12]]


cdef void step(double[:, ::1] paths, const float *frame, olgm_tracker *tracker) noexcept nogil:
    cdef unsigned char[UNITS] active
    cdef double top = -INFINITY
    cdef int w, s
    memset(active, 0, UNITS)
    for w in range(WORDS):
        for s in reversed(range(STATES)):
            if s:
                paths[w, s] = max(paths[w, s], paths[w, s - 1])
            active[UNIT_OF[w][s]] |= paths[w, s] > -INFINITY
            paths[w, s] += frame[UNIT_OF[w][s]]
            top = max(top, paths[w, s])
    olgm_update(tracker, frame, active, UNITS)  # olgm
    for w in range(WORDS):
        for s in range(STATES):
            if paths[w, s] < top - BEAM:
                paths[w, s] = -INFINITY


def decode(path):
    cdef const float[:, ::1] scores = np.fromfile(path, np.float32).reshape(-1, UNITS)
    cdef double[:, ::1] paths = np.full((WORDS, STATES), -np.inf)
    cdef double confidence
    cdef Py_ssize_t t
    cdef olgm_tracker tracker  # olgm
    olgm_init(&tracker, VERIFIER_RANKS, 1.0)  # olgm
    paths[:, 0] = 0
    with nogil:
        for t in range(scores.shape[0]):
            step(paths, &scores[t, 0], &tracker)
    ends = np.asarray(paths[:, STATES - 1])
    cdef double[::1] best_first = -np.sort(-ends)
    accepted = verifier_accepts(&tracker, &best_first[0], WORDS, &confidence)  # olgm
    print(path, f"word {ends.argmax()}" if accepted else "rejected", f"{confidence:.6f}")

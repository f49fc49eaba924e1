"""The tracker of olgm.h, over a block of frames."""

import numpy as np

from olgm.tracker cimport (
    OLGM_MAX_GAP, OLGM_MAX_RANKS, olgm_close_frame, olgm_init, olgm_offer, olgm_tracker
)

MAX_RANKS = OLGM_MAX_RANKS
MAX_GAP = OLGM_MAX_GAP


def best_scores(const float[:, :] scores, int ranks, const unsigned char[:, :] active=None):
    """Each frame's `ranks` best scores among its active units; -inf for a frame with none."""
    cdef olgm_tracker tracker
    cdef Py_ssize_t frame, unit
    cdef bint masked = active is not None
    if olgm_init(&tracker, ranks, 1.0):
        raise ValueError("ranks out of range")
    if masked and (active.shape[0] != scores.shape[0] or active.shape[1] != scores.shape[1]):
        raise ValueError("mask and scores differ in shape")
    ranked = np.empty((scores.shape[0], ranks), np.float32)
    cdef float[:, ::1] out = ranked
    with nogil:
        for frame in range(scores.shape[0]):
            for unit in range(scores.shape[1]):
                if not masked or active[frame, unit]:
                    olgm_offer(&tracker, scores[frame, unit])
            olgm_close_frame(&tracker, &out[frame, 0])
    return ranked

"""The tracker of olgm.h, over a block of frames."""

import numpy as np

from olgm.tracker cimport (
    OLGM_MAX_GAP, OLGM_MAX_RANKS, olgm_close_frame, olgm_init, olgm_offer_all, olgm_tracker
)

MAX_RANKS = OLGM_MAX_RANKS
MAX_GAP = OLGM_MAX_GAP


def best_scores(const float[:, ::1] scores not None, int ranks):
    """Each frame's `ranks` best scores. Units at -inf are not active; a frame with none is -inf."""
    cdef olgm_tracker tracker
    cdef Py_ssize_t frame
    if olgm_init(&tracker, ranks, 1.0):
        raise ValueError("ranks out of range")
    ranked = np.empty((scores.shape[0], ranks), np.float32)
    cdef float[:, ::1] out = ranked
    with nogil:
        for frame in range(scores.shape[0]):
            if scores.shape[1]:
                olgm_offer_all(&tracker, &scores[frame, 0], scores.shape[1])
            olgm_close_frame(&tracker, &out[frame, 0])
    return ranked

# olgm.h for Cython hosts: `from olgm.tracker cimport ...`, with olgm.get_include() on the path.

cdef extern from "olgm.h" nogil:
    enum: OLGM_MAX_RANKS
    const double OLGM_MAX_GAP

    ctypedef struct olgm_tracker:
        int ranks
        long frames
        double scale
        double sums[OLGM_MAX_RANKS]

    int olgm_init(olgm_tracker *t, int ranks, double scale) noexcept
    void olgm_offer(olgm_tracker *t, float score) noexcept
    void olgm_offer_all(olgm_tracker *t, const float *scores, size_t units) noexcept
    void olgm_close_frame(olgm_tracker *t, float *ranked) noexcept
    void olgm_end_frame(olgm_tracker *t) noexcept
    void olgm_update(
        olgm_tracker *t, const float *scores, const unsigned char *active, size_t units
    ) noexcept
    int olgm_features(
        const olgm_tracker *t, const double *scores, int count, int nbest, double *features
    ) noexcept

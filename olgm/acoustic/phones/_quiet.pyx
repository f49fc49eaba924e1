"""Finding the quiet at each end of a recording, which is not worth the network's time."""

from libcpp.algorithm cimport nth_element
from libcpp.vector cimport vector

cdef enum:
    PARTS = 4  # Summing all bands would let a hum hide a hiss, so each quarter has a say.
    KEPT = 5  # quiet frames beside a sound, for the weak ones at the edges of words

# Quiet is near the floor and far below the peak. These are ratios of energy. Being far below is
# not enough, since the peak may be a beep's.
cdef float OVER_FLOOR = 4, UNDER_PEAK = 1e-2


def audible(const float[:, ::1] energies not None, Py_ssize_t stride):
    """The first frame to hear, and the one after the last. A frame is `stride` rows."""
    if stride < 1 or not energies.shape[0]:
        raise ValueError("no frames")
    cdef Py_ssize_t frames = (energies.shape[0] + stride - 1) // stride
    cdef Py_ssize_t part, row, i, first = frames, last = 0, width = energies.shape[1] // PARTS
    cdef vector[float] levels = vector[float](PARTS * frames), ordered
    cdef float limit, total, peak = 0
    for row in range(energies.shape[0]):
        for part in range(PARTS):
            total = 0
            for i in range(part * width, (part + 1) * width):
                total += energies[row, i]
            levels[part * frames + row // stride] += total
    for total in levels:
        peak = max(peak, total)
    for part in range(PARTS):
        ordered.assign(levels.data() + part * frames, levels.data() + (part + 1) * frames)
        nth_element(ordered.begin(), ordered.begin() + frames // 10, ordered.end())
        limit = min(OVER_FLOOR * ordered[frames // 10], UNDER_PEAK * peak)
        for i in range(frames):
            if not levels[part * frames + i] < limit:
                first, last = min(first, i), max(last, i)
    return max(min(first, last) - KEPT, 0), min(last + 1 + KEPT, frames)

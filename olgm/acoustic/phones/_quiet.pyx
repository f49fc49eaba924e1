"""Finding the quiet in a recording, which is not worth the network's time."""

from libcpp.algorithm cimport nth_element
from libcpp.vector cimport vector

cdef enum:
    PARTS = 4  # Summing all bands would let a hum hide a hiss, so each quarter has a say.
    KEPT = 5  # quiet frames beside a sound, for the weak ones at the edges of words

# Quiet is near the floor and far below the peak, or else out of a voice's range. These are ratios
# of energy.
cdef float OVER_FLOOR = 4, UNDER_PEAK = 1e-2, OUT_OF_RANGE = 1e-5


def audible(const float[:, ::1] energies not None, Py_ssize_t stride):
    """The stretches to hear, as their first frames and ends. A frame is `stride` rows."""
    if stride < 1 or not energies.shape[0]:
        raise ValueError("no frames")
    cdef Py_ssize_t frames = (energies.shape[0] + stride - 1) // stride
    cdef Py_ssize_t part, row, i, first = 0, end = 0, width = energies.shape[1] // PARTS
    cdef vector[float] levels = vector[float](PARTS * frames), ordered
    cdef vector[char] sounds = vector[char](frames)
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
            sounds[i] |= not levels[part * frames + i] < max(limit, OUT_OF_RANGE * peak)
    stretches = []
    for i in range(frames):
        if sounds[i]:
            if i - KEPT > end:
                stretches += [(first, end)] if end else []
                first = i - KEPT
            end = min(i + 1 + KEPT, frames)
    return [*stretches, (first, end)]

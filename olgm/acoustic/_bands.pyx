"""A signal's energy in each band of frequencies, window by window."""

import numpy as np

from libc.string cimport memset
from libcpp.vector cimport vector

cdef enum:
    BLOCK = 128  # windows in one transform: few enough to stay in the cache
    LANES = 8  # windows whose bands are summed side by side


cdef struct Weight:
    int bin
    int band
    float value


cdef class Bands:
    """`filters` is (bins, bands), for a real transform that `window` is padded to fit.

    Few of its weights are not zero, and a matrix product would also wake every BLAS thread.
    """

    cdef vector[float] window
    cdef vector[Weight] weights
    cdef Py_ssize_t size, bins, bands
    cdef bint centred  # whether each window loses its own mean

    def __cinit__(self, window, filters, bint centred=False):
        self.bins, self.bands = filters.shape
        self.size, self.centred = 2 * (self.bins - 1), centred
        if not 0 < len(window) <= self.size:
            raise ValueError("the window does not fit the transform")
        # Only a scaled transform stays in single precision; the window makes up for the scale.
        self.window = window * self.size
        for bin, band in np.argwhere(filters).tolist():
            self.weights.push_back(Weight(bin, band, filters[bin, band]))

    def energies(self, const float[::1] signal not None, Py_ssize_t hop):
        """Shape (windows, bands), for each window that lies wholly within `signal`."""
        if hop < 1:
            raise ValueError("the windows must move")
        cdef Py_ssize_t first, group, i, count, length = self.window.size()
        cdef Py_ssize_t total = max(signal.shape[0] - length + hop, 0) // hop
        result = np.empty((total, self.bands), np.float32)
        block = np.empty((min(total, BLOCK), self.size), np.float32)
        cdef float[:, ::1] energies = result, windows = block
        cdef const float complex[:, ::1] spectra
        cdef vector[float] sums = vector[float](LANES * (self.bins + self.bands))
        # The transform frees the GIL. Doing so for the shorter steps too would slow other threads.
        for first in range(0, total, BLOCK):
            count = min(total - first, BLOCK)
            for i in range(count):
                self.cut(&signal[(first + i) * hop], &windows[i, 0])
            spectra = np.fft.rfft(block[:count], norm="forward")
            for group in range((count + LANES - 1) // LANES):
                i = group * LANES
                self.add_up(
                    <const float*>&spectra[i, 0], min(count - i, LANES), sums.data(),
                    &energies[first + i, 0],
                )
        return result

    cdef void cut(self, const float* samples, float* out) noexcept:
        cdef const float* window = self.window.data()
        cdef Py_ssize_t i, length = self.window.size()
        cdef double total = 0
        for i in range(length if self.centred else 0):
            total += samples[i]
        cdef float mean = total / length
        for i in range(length):
            out[i] = (samples[i] - mean) * window[i]
        memset(out + length, 0, (self.size - length) * sizeof(float))

    cdef void add_up(self, const float* parts, Py_ssize_t count, float* power, float* out) noexcept:
        cdef float* sums = power + LANES * self.bins
        cdef float scaled[LANES]
        cdef Py_ssize_t i, lane, bins = self.bins, bands = self.bands
        for lane in range(count):
            for i in range(bins):
                power[LANES * i + lane] = parts[2 * i] ** 2 + parts[2 * i + 1] ** 2
            parts += 2 * bins
        memset(sums, 0, LANES * bands * sizeof(float))
        for weight in self.weights:
            for lane in range(LANES):
                scaled[lane] = weight.value * power[LANES * weight.bin + lane]
            for lane in range(LANES):
                sums[LANES * weight.band + lane] += scaled[lane]
        for lane in range(count):
            for i in range(bands):
                out[bands * lane + i] = sums[LANES * i + lane]

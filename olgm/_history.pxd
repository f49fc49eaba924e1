from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector


cdef struct Node:
    int32_t word    # a mark, or FORK
    int32_t frame
    int32_t parent
    int32_t rival   # for a fork: the history that lost the merge...
    float regret    # ...and by how much


cdef struct Sentence:
    uint64_t words  # a hash of the word sequence
    float regret
    int32_t node    # its last mark, in `chains`


cdef struct Span:
    size_t first
    size_t end


cdef class History:
    cdef int nbest
    cdef vector[Node] nodes, chains
    cdef vector[float] regrets
    cdef vector[Span] spans
    cdef vector[Sentence] sentences

    cdef int32_t mark(self, int32_t parent, int32_t word, int32_t frame) except -1 nogil
    cdef int32_t fork(self, int32_t winner, int32_t rival, float regret) except -1 nogil
    cdef int resolve(self, const vector[int32_t]& roots, float reach) except -1 nogil
    cdef int merge(self, Span winners, Span rivals, float regret, float reach) except -1 nogil
    cdef int collect(self, vector[int32_t]& roots, float reach) except -1 nogil
    cdef list best(self, int32_t root)

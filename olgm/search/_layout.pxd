from libc.stdint cimport int8_t, int16_t, int32_t
from libcpp.vector cimport vector

cdef enum:
    EPSILON = -1  # these two are the units of olgm.search.graph
    GARBAGE = -2
    FAR = 255  # distances to a final state stop counting here


cdef struct Arc:
    int32_t target
    int32_t unit
    int32_t word
    float weight


cdef struct State:
    int32_t first     # its emitting arcs start here...
    int32_t epsilons  # ...its epsilon arcs here, and end at the next state's `first`
    int32_t level     # the longest chain of epsilon arcs that leads to it
    int16_t distance  # the fewest frames from it to a final state
    int8_t contested  # whether different words can reach a target of its emitting arcs
    int8_t stays      # whether one of those is a loop


cdef class Layout:
    cdef vector[Arc] arcs
    cdef vector[State] states
    cdef vector[float] final
    cdef int32_t start, levels, farthest
    cdef readonly int32_t units
    cdef int32_t garbage_ranks  # 0 with no garbage arc. Those read the column after the `units`
    cdef readonly int32_t cyclic_state

    cdef void find_levels(self) except *
    cdef void find_contests(self) except *
    cdef void find_distances(
        self, const int32_t[::1] source, const int32_t[::1] target, const int32_t[::1] unit
    ) except *

"""Finding a word's lines in a large dictionary, without the cost of parsing the others."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memchr
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

cdef enum:
    NONE = -1

cdef uint64_t SCATTER = 0x9E3779B97F4A7C15


cdef struct Line:
    int32_t start, word_end, rest, end  # "read(2)" is the word "read", and the rest follows ")"
    int32_t earlier  # the line before it in the same slot


cdef class Index:
    """Lines that each start with a word, in any order. ASCII letters match in either case."""

    cdef bytes data
    cdef vector[Line] lines
    cdef vector[int32_t] slots

    def __cinit__(self, bytes data not None):
        self.data = data
        cdef const unsigned char* text = data
        cdef const unsigned char* found
        cdef int32_t end, start = 0, size = len(data)
        cdef Line line
        self.slots.assign(1 << (size // 16).bit_length(), NONE)
        while start < size:
            found = <const unsigned char*>memchr(text + start, ord("\n"), size - start)
            end = found - text if found else size
            line = split(text, start, end)
            if line.word_end > start:
                slot = self.slot(text + start, line.word_end - start)
                line.earlier, self.slots[slot] = self.slots[slot], self.lines.size()
                self.lines.push_back(line)
            start = end + 1

    def find(self, *words):
        """The rest of each line that has one of these words, in the order of the file."""
        cdef const unsigned char* text = self.data
        cdef vector[int32_t] found
        cdef bytes word
        cdef int32_t i
        for each in words:
            word = (<str?>each).encode("utf-8", "replace")
            i = self.slots[self.slot(word, len(word))]
            while i != NONE:
                line = self.lines[i]
                if line.word_end - line.start == len(word):
                    if alike(text + line.start, word, len(word)):
                        found.push_back(i)
                i = line.earlier
        sort(found.begin(), found.end())
        return [
            text[self.lines[found[i]].rest:self.lines[found[i]].end].decode("utf-8", "replace")
            for i in range(<int32_t>found.size())
            if not i or found[i] != found[i - 1]
        ]

    cdef size_t slot(self, const unsigned char* word, Py_ssize_t length) noexcept:
        cdef uint64_t code = 0
        for i in range(length):
            code = 31 * code + folded(word[i])
        return (code * SCATTER >> 32) & (self.slots.size() - 1)


cdef inline Line split(const unsigned char* text, int32_t start, int32_t end) noexcept:
    cdef int32_t bracket, rest = start
    while rest < end and text[rest] > ord(" "):
        rest += 1
    if rest > start and text[rest - 1] == ord(")"):
        bracket = rest - 2
        while bracket > start and ord("0") <= text[bracket] <= ord("9"):
            bracket -= 1
        if start < bracket < rest - 2 and text[bracket] == ord("("):
            return Line(start, bracket, rest, end, NONE)
    return Line(start, rest, rest, end, NONE)


cdef inline unsigned char folded(unsigned char letter) noexcept:
    return letter | 32 if ord("A") <= letter <= ord("Z") else letter


cdef inline bint alike(const unsigned char* a, const unsigned char* b, Py_ssize_t length) noexcept:
    for i in range(length):
        if folded(a[i]) != folded(b[i]):
            return False
    return True

"""The tracker and the features of olgm.h, for Python."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from olgm.tracker cimport (
    OLGM_MAX_GAP, OLGM_MAX_RANKS, OLGM_OPPOSED, OLGM_SENTENCE_FEATURES, OLGM_WORD_FEATURES,
    olgm_confidence, olgm_init, olgm_judge, olgm_keep, olgm_offer_silence, olgm_policy_allows,
    olgm_run, olgm_sentence_features, olgm_span, olgm_update, olgm_word, olgm_word_features,
)

MAX_RANKS = OLGM_MAX_RANKS
MAX_GAP = OLGM_MAX_GAP


cdef class Tracker:
    """Sums each rank's score, in nats, over one utterance, and keeps each frame's references."""

    def __cinit__(self, int ranks):
        if olgm_init(&self.state, ranks, 1.0):
            raise ValueError("ranks out of range")

    cdef int make_room(self, Py_ssize_t frames) except -1 nogil:
        self.kept.resize(self.state.ended + frames)
        olgm_keep(&self.state, self.kept.data(), self.kept.size())
        return 0

    def update(self, const float[:, ::1] scores not None, vector[int32_t] silent):
        """Add frames. Units at -inf are not active. `silent` lists the columns of silence."""
        cdef Py_ssize_t frame, frames = scores.shape[0] if scores.shape[1] else 0
        cdef int32_t unit
        for unit in silent:
            if frames and not 0 <= unit < scores.shape[1]:
                raise ValueError("no such column")
        with nogil:
            self.make_room(frames)
            for frame in range(frames):
                for unit in silent:
                    olgm_offer_silence(&self.state, scores[frame, unit])
                olgm_update(&self.state, &scores[frame, 0], NULL, scores.shape[1])

    def gaps(self, vector[long] starts, vector[long] ends, vector[double] scores):
        """Each run's score less its frames' best, garbage, soft and pause scores, as four lists."""
        cdef olgm_run run
        cdef size_t i
        best, garbage, soft, pause = [], [], [], []
        for i in range(min(starts.size(), ends.size(), scores.size())):
            run = olgm_span(&self.state, 0, 0, starts[i], ends[i], scores[i])
            best.append(run.best)
            garbage.append(run.garbage)
            soft.append(run.soft)
            pause.append(run.pause)
        return best, garbage, soft, pause

    @property
    def frames(self):
        """Those that had an active unit."""
        return self.state.frames

    @property
    def ended(self):
        return self.state.ended

    @property
    def speech(self):
        return self.state.speech

    @property
    def rank_means(self):
        return [self.state.sums[i] / max(self.state.frames, 1) for i in range(self.state.ranks)]


cdef class Sentence:
    """The best path and its words, in the form that olgm.h measures."""

    cdef vector[olgm_run] runs
    cdef vector[olgm_word] words

    def __cinit__(self, path, best, soft, pause, choices, margins, contests, opposed):
        for word, opens, frames, a, b, c in zip(
            path.word, path.opens, path.frames, best, soft, pause
        ):
            self.runs.push_back(olgm_run(word, opens, frames, a, 0, b, c))
        for count, margin in zip(choices, margins):
            self.words.push_back(olgm_word(NULL, min(count, 2**30), margin, 0, 0))
        cdef size_t w
        for w, rival in zip(range(self.words.size()), contests):
            self.words[w].neighbour, self.words[w].excused = rival.odds or 0, rival.excused
        for w in opposed:
            self.words.at(w).neighbour = OLGM_OPPOSED

    def word_features(self, double scale):
        cdef double x[OLGM_WORD_FEATURES]
        cdef int w, start = 0, count = self.words.size()
        rows = []
        for w in range(count):
            start = olgm_word_features(
                self.runs.data(), self.runs.size(), start, self.words.data(), count, w, scale, x
            )
            rows.append(x)
        return rows

    def judged(self, weights, double bias, double scale):
        """The features, the words' doubts, the most doubtful word or -1, and the policy's say."""
        cdef double x[OLGM_SENTENCE_FEATURES]
        cdef int count = self.words.size()
        cdef vector[double] doubts = vector[double](count, INFINITY)
        cdef olgm_judge judge
        judge.weights, judge.bias, judge.scale = weights, bias, scale
        worst = olgm_sentence_features(
            self.runs.data(), self.runs.size(), self.words.data(), count, &judge, x, doubts.data()
        )
        return x, doubts, worst, <bint>olgm_policy_allows(self.words.data(), count, scale)


def confidence(double y, double slope, double intercept):
    return olgm_confidence(y, slope, intercept)


def make_confidences(double[::1] y not None, double slope, double intercept):
    """The same for each score, in its place."""
    cdef Py_ssize_t i
    for i in range(y.shape[0]):
        y[i] = olgm_confidence(y[i], slope, intercept)

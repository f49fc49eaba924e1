/* On-line garbage modelling for any Viterbi loop. Header-only C99 that also compiles as C++,
 * with no allocation and no globals.
 *
 *     olgm_tracker tracker;
 *     olgm_init(&tracker, 20, 1.0);
 *     olgm_keep(&tracker, buffer, room);
 *     for each frame:
 *         olgm_offer_silence(&tracker, the score of silence or the blank);
 *         olgm_update(&tracker, scores, NULL, units);
 *     for each phone and pause of the best path:
 *         path[n++] = olgm_span(&tracker, word, 1, start, end, score);
 *
 * A header from `olgm export` then gives the verdict.
 */
#ifndef OLGM_H
#define OLGM_H

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define OLGM_MAX_RANKS 128
#define OLGM_LANES 32
#define OLGM_GROUPS 256
/* The largest gap between two hypotheses, in nats a frame. A missing one counts as this. */
#define OLGM_MAX_GAP 5.0
#define OLGM_MAX_MARGIN 100.0   /* nats: a rival that is further behind is as good as none */
#define OLGM_SPEECH_MARGIN 2.0f /* nats by which a sound must beat silence to be speech */
#define OLGM_NOISE_MARGIN 3.0f  /* nats by which one may beat silence in a pause, and be noise */
#define OLGM_SHORT_LIST 12      /* words, among which a stray one seldom finds a rhyme */
#define OLGM_PAUSE (-1)         /* the word of silence, and of a CTC blank */

/* GCC unrolls a short loop before it would vectorize it, unless told not to. */
#if defined(__GNUC__) && __GNUC__ >= 8
#define OLGM_KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define OLGM_KEEP_LOOP
#endif

/* What a frame could have scored, in nats. */
typedef struct {
    float best;
    float garbage; /* the mean of the `ranks` best: the on-line garbage score */
    float pause;   /* silence, or the best less what noise explains */
} olgm_frame;

typedef struct {
    int ranks;
    long frames;                    /* frames that had an active unit */
    double scale;                   /* nats for one of the host's score units */
    float best[OLGM_MAX_RANKS + 1]; /* this frame's scores in nats, best first, and a spare */
    double sums[OLGM_MAX_RANKS];    /* each rank's sum over the ended frames */
    float silence;                  /* this frame's best silence */
    long speech;                    /* frames that silence clearly fails to explain */
    olgm_frame *kept;               /* the host's buffer, or NULL */
    long room, ended;               /* frames that it holds, and that have ended */
} olgm_tracker;

/* Start an utterance. `scale` is 1 for natural logs, -1 for costs, log(10) for base 10.
 * Returns 0, or -1 if `ranks` is outside 1 to OLGM_MAX_RANKS. */
static inline int olgm_init(olgm_tracker *t, int ranks, double scale) {
    int valid = ranks >= 1 && ranks <= OLGM_MAX_RANKS;
    t->ranks = valid ? ranks : 1;
    t->frames = t->speech = t->room = t->ended = 0;
    t->silence = -INFINITY;
    t->kept = NULL;
    t->scale = scale;
    for (int i = 0; i < OLGM_MAX_RANKS; i++) {
        t->best[i] = -INFINITY;
        t->sums[i] = 0.0;
    }
    return valid ? 0 : -1;
}

/* Keep each frame in `buffer`, for olgm_span. A path longer than `room` frames is rejected. */
static inline void olgm_keep(olgm_tracker *t, olgm_frame *buffer, long room) {
    t->kept = buffer;
    t->room = room;
}

/* Say what silence, or the CTC blank, scores in the open frame. Of several the best counts. */
static inline void olgm_offer_silence(olgm_tracker *t, float score) {
    float nats = score * (float)t->scale;
    if (nats > t->silence) t->silence = nats;
}

/* Offer one active unit's local score. States that share a unit count once. */
static inline void olgm_offer(olgm_tracker *t, float score) {
    float nats = score * (float)t->scale;
    if (!(nats > t->best[t->ranks - 1])) return;
    int i = t->ranks - 1;
    for (; i > 0 && t->best[i - 1] < nats; i--) t->best[i] = t->best[i - 1];
    t->best[i] = nats;
}

/* Raise each of OLGM_LANES peaks to the score in its lane. */
static inline void olgm_raise(float *peaks, const float *scores, float scale) {
    float nats[OLGM_LANES];
    for (int i = 0; i < OLGM_LANES; i++) nats[i] = scores[i] * scale;
    for (int i = 0; i < OLGM_LANES; i++) peaks[i] = nats[i] > peaks[i] ? nats[i] : peaks[i];
}

/* A score that at least `ranks` of the groups' best reach, and few more do. */
static inline float olgm_floor(const olgm_tracker *t, const float *best, size_t groups) {
    float peaks[OLGM_LANES], least = -FLT_MAX;
    int reaching[OLGM_LANES] = {0};
    for (int i = 0; i < OLGM_LANES; i++) peaks[i] = -FLT_MAX;
    for (size_t g = 0; g < groups; g += OLGM_LANES) olgm_raise(peaks, best + g, 1.0f);
    for (int k = 0; k < OLGM_LANES; k++) {
        OLGM_KEEP_LOOP
        for (int i = 0; i < OLGM_LANES; i++) reaching[i] += peaks[k] >= peaks[i];
    }
    for (int i = 0; i < OLGM_LANES; i++) {
        float options[2] = {-FLT_MAX, peaks[i]}, peak = options[reaching[i] >= t->ranks];
        least = peak > least ? peak : least;
    }
    return least;
}

/* Merge `count` scores in nats into the frame's best, finding each one's place by counting.
 * `nats` has room for OLGM_MAX_RANKS + 4 more. */
static inline void olgm_merge(olgm_tracker *t, float *nats, int count) {
    for (int i = 0; i < t->ranks && t->best[i] > -INFINITY; i++) {
        nats[count++] = t->best[i];
        t->best[i] = -INFINITY;
    }
    for (int i = 0; i < 4; i++) nats[count + i] = -INFINITY;
    for (int i = 0; i < count; i++) {
        int place = 0;
        for (int k = 0; k < ((count + 3) & ~3); k++) place += nats[k] > nats[i];
        t->best[place < t->ranks ? place : OLGM_MAX_RANKS] = nats[i];
    }
    for (int i = 1; i < count && i < t->ranks; i++) /* equal scores took one place */
        if (t->best[i] == -INFINITY) t->best[i] = t->best[i - 1];
}

/* The same as olgm_offer on each score, but several times faster: it is written for compilers to
 * vectorize, with few branches to mispredict. Give a unit that is not active -inf nats. */
static inline void olgm_offer_all(olgm_tracker *t, const float *scores, size_t units) {
    enum { OLGM_BATCH = 48 };
    /* The units are dealt out to groups, and only groups with a good best score are read again. */
    const size_t groups = units < 4 * OLGM_GROUPS ? OLGM_LANES : OLGM_GROUPS;
    const float scale = (float)t->scale;
    float best[OLGM_GROUPS], found[OLGM_BATCH + OLGM_MAX_RANKS + 4], least;
    size_t u, good[OLGM_GROUPS], chosen = 0;
    int count = 0;
    for (u = 0; u < groups; u++) best[u] = -INFINITY;
    for (u = 0; u + OLGM_LANES <= units; u += OLGM_LANES)
        olgm_raise(best + (u & (groups - 1)), scores + u, scale);
    for (; u < units; u++) {
        const float nats = scores[u] * scale, held = best[u & (groups - 1)];
        best[u & (groups - 1)] = nats > held ? nats : held;
    }
    least = olgm_floor(t, best, groups);
    for (u = 0; u < groups; u++) {
        good[chosen] = u;
        chosen += best[u] >= least;
    }
    for (size_t g = 0; g < chosen; g++)
        for (u = good[g]; u < units; u += groups) {
            found[count] = scores[u] * scale;
            count += found[count] >= least;
            if (count == OLGM_BATCH) {
                olgm_merge(t, found, count);
                count = 0;
            }
        }
    olgm_merge(t, found, count);
}

/* With too few active units the last one repeats; a frame with none is not counted. */
static inline void olgm_end_frame(olgm_tracker *t) {
    const float best = t->best[0];
    /* A host that offers no silence is judged most strictly. */
    const float noise = t->silence > -INFINITY ? best - OLGM_NOISE_MARGIN : best;
    const int counted = best > -INFINITY;
    float last = best;
    double sum = 0.0;
    for (int i = 0; i < t->ranks; i++) {
        if (t->best[i] > -INFINITY) last = t->best[i];
        if (counted) t->sums[i] += last;
        sum += last;
        t->best[i] = -INFINITY;
    }
    if (t->ended < t->room) {
        olgm_frame frame = {best, (float)(sum / t->ranks), t->silence > noise ? t->silence : noise};
        t->kept[t->ended] = frame;
    }
    t->speech += best > t->silence + OLGM_SPEECH_MARGIN;
    t->silence = -INFINITY;
    t->frames += counted;
    t->ended++;
}

/* A whole frame at once. `active` marks the units that count; NULL means all. */
static inline void olgm_update(olgm_tracker *t, const float *scores, const unsigned char *active,
                               size_t units) {
    if (!active) olgm_offer_all(t, scores, units);
    for (size_t u = 0; active && u < units; u++)
        if (active[u]) olgm_offer(t, scores[u]);
    olgm_end_frame(t);
}

/* Write the ranks + nbest - 1 features d1..dL, h2..hN: how far each rank lies above the best
 * hypothesis, and each later hypothesis below it, in nats a frame. `scores` holds `count`
 * whole-utterance scores of distinct hypotheses in the host's units, best first.
 * Returns 0, or -1 with no frame or no hypothesis: reject the utterance then. */
static inline int olgm_features(const olgm_tracker *t, const double *scores, int count, int nbest,
                                double *features) {
    if (t->frames == 0 || count < 1 || !isfinite(scores[0])) return -1;
    double best = scores[0] * t->scale, frames = (double)t->frames;
    for (int i = 0; i < t->ranks; i++) *features++ = (t->sums[i] - best) / frames;
    for (int i = 1; i < nbest; i++) {
        double gap = i < count ? (best - scores[i] * t->scale) / frames : OLGM_MAX_GAP;
        *features++ = gap < OLGM_MAX_GAP ? gap : OLGM_MAX_GAP;
    }
    return 0;
}

/* A stretch of the best path. Its three gaps are its score less its frames' references. */
typedef struct {
    int word;  /* counted from 0, or OLGM_PAUSE */
    int opens; /* whether a phone starts here */
    long frames;
    double best, garbage, pause;
} olgm_run;

/* The run from frame `start` to just before `end`. `score` is the sum of its local scores, without
 * transition or language weights. */
static inline olgm_run olgm_span(const olgm_tracker *t, int word, int opens, long start, long end,
                                 double score) {
    const int kept = 0 <= start && end <= t->ended && end <= t->room;
    const double nats = kept ? score * t->scale : (double)NAN;
    olgm_run run = {word, opens, end - start, nats, nats, nats};
    for (long i = start; kept && i < end; i++) {
        run.best -= t->kept[i].best;
        run.garbage -= t->kept[i].garbage;
        run.pause -= t->kept[i].pause;
    }
    return run;
}

/* What the host knows of one word of the best path. Margins are in nats. */
typedef struct {
    const char *text; /* may be NULL; a fitted verifier has an offset for some words */
    int choices;      /* how many words the grammar allowed here */
    double margin;    /* over the best hypothesis that lacks the word; INFINITY if none does */
    double neighbour; /* over the words that sound nearest; negative if one of them won */
    double excused;   /* by which a harmless variant, as "an" is of "a", beat the word */
} olgm_word;

/* A word's features. d1 is the gap to the frames' best scores, and dL to their garbage scores. */
enum {
    OLGM_D1_WORD,      /* over the word and the pauses beside it, in all */
    OLGM_D1_ROOT,      /* the same as a square root, which tells bad from hopeless */
    OLGM_D1_PHONES,    /* a frame, in the mean phone */
    OLGM_DL_PHONES,    /* likewise */
    OLGM_DL_WORST,     /* a frame, in the worst phone */
    OLGM_SPREAD,       /* how far the best scores stand above the garbage: noise flattens it */
    OLGM_OVER_SILENCE, /* how much better than a pause each phone fits */
    OLGM_IN_PAUSES,    /* speech in the pauses beside the word */
    OLGM_H_GRAMMAR,    /* the margin */
    OLGM_H_TIE,        /* 1 for no margin, and soon 0 */
    OLGM_H_NEIGHBOUR,  /* the margin over the neighbours, if it is negative */
    OLGM_H_ALONE,      /* the same for a word that is the whole sentence, and otherwise 0 */
    OLGM_LOG_PHONES,
    OLGM_LOG_CHOICES,
    OLGM_LOG_WORDS,
    OLGM_ALONE,        /* 1 if the word is the whole sentence */
    OLGM_LOG_LIST,     /* for such a word, how far its choices exceed a short list; else 0 */
    OLGM_WORD_FEATURES,
    /* A sentence has its most doubtful word's features, and then these. */
    OLGM_DOUBT_WORST = OLGM_WORD_FEATURES,
    OLGM_DOUBT_MEAN,
    OLGM_DOUBT_TOTAL,
    OLGM_SENTENCE_FEATURES
};

/* A signed logarithm, so that one wild frame cannot outweigh all else. */
static inline double olgm_tamed(double value) { return copysign(log1p(fabs(value)), value); }

static inline double olgm_dot(const double *weights, const double *x, int count) {
    double sum = 0.0;
    for (int i = 0; i < count; i++) sum += weights[i] * x[i];
    return sum;
}

/* Write the features of `words[w]`. `from` is 0 for the first word, and then what the call for the
 * word before returned. */
static inline int olgm_word_features(const olgm_run *path, int runs, int from,
                                     const olgm_word *words, int count, int w, double *x) {
    const olgm_word *word = words + w;
    double all = word->excused, beside = 0.0, over = word->excused, spread = 0.0, frames = 0.0;
    double d1 = 0.0, dl = 0.0, dl_worst = INFINITY;
    int first = from, end, after, phones = 0;
    while (first < runs && path[first].word < 0) first++;
    for (end = after = first; after < runs && path[after].word <= w; after++)
        if (path[after].word == w) end = after + 1;
    for (int i = from; i < after; i++) {
        all += path[i].best;
        if (i < first || i >= end) {
            beside += path[i].pause;
            continue;
        }
        over += path[i].pause;
        spread += path[i].garbage - path[i].best;
        frames += (double)path[i].frames;
    }
    for (int i = first; i < end; phones++) {
        double best = 0.0, garbage = 0.0, length = 0.0;
        do {
            if (path[i].word < 0) continue; /* a blank is no part of a phone */
            best += path[i].best;
            garbage += path[i].garbage;
            length += (double)path[i].frames;
        } while (++i < end && !(path[i].opens && path[i].word == w));
        d1 += best / length;
        dl += garbage / length;
        dl_worst = fmin(dl_worst, garbage / length);
    }
    if (!phones) { /* another recognizer's graph may give a word no frames */
        dl_worst = 0.0;
        frames = phones = 1;
    }
    x[OLGM_D1_WORD] = olgm_tamed(all);
    x[OLGM_D1_ROOT] = copysign(sqrt(fabs(all)), all);
    x[OLGM_D1_PHONES] = olgm_tamed(d1 / phones);
    x[OLGM_DL_PHONES] = olgm_tamed(dl / phones);
    x[OLGM_DL_WORST] = olgm_tamed(dl_worst);
    x[OLGM_SPREAD] = olgm_tamed(spread / frames);
    x[OLGM_OVER_SILENCE] = olgm_tamed(over / phones);
    x[OLGM_IN_PAUSES] = olgm_tamed(beside);
    x[OLGM_H_GRAMMAR] = olgm_tamed(word->margin > OLGM_MAX_MARGIN ? OLGM_MAX_MARGIN : word->margin);
    x[OLGM_H_TIE] = exp(-fmax(word->margin, 0.0));
    x[OLGM_H_NEIGHBOUR] = fmax(fmin(word->neighbour, 0.0), -OLGM_MAX_MARGIN / 2);
    x[OLGM_H_ALONE] = (count == 1) * x[OLGM_H_NEIGHBOUR];
    x[OLGM_LOG_PHONES] = log((double)phones);
    x[OLGM_LOG_CHOICES] = log((double)word->choices);
    x[OLGM_LOG_WORDS] = log((double)count);
    x[OLGM_ALONE] = count == 1;
    x[OLGM_LOG_LIST] = x[OLGM_ALONE] * log(fmax((double)word->choices / OLGM_SHORT_LIST, 1.0));
    return end > first ? end : from;
}

/* Add the doubt of word `w` of `count` to a sentence's features, which start as zeros. */
static inline void olgm_pool(double doubt, int w, int count, double *x) {
    const double bounded = fmin(fmax(doubt, -50.0), 50.0);
    if (!w || bounded > x[OLGM_DOUBT_WORST]) x[OLGM_DOUBT_WORST] = bounded;
    x[OLGM_DOUBT_MEAN] += bounded / count;
    x[OLGM_DOUBT_TOTAL] += log1p(exp(bounded));
    if (w + 1 == count) x[OLGM_DOUBT_TOTAL] = log(x[OLGM_DOUBT_TOTAL] + 1e-4);
}

/* Write a sentence's OLGM_SENTENCE_FEATURES and, unless `doubts` is NULL, each word's doubt: its
 * features times `weights`, plus `bias`. Returns the most doubtful word, or -1 with no word or a
 * path that cannot be judged: reject the utterance then. */
static inline int olgm_sentence_features(const olgm_run *path, int runs, const olgm_word *words,
                                         int count, const double *weights, double bias, double *x,
                                         double *doubts) {
    double own[OLGM_WORD_FEATURES], most = -INFINITY;
    int worst = -1;
    memset(x, 0, OLGM_SENTENCE_FEATURES * sizeof *x);
    for (int w = 0, from = 0; w < count; w++) {
        from = olgm_word_features(path, runs, from, words, count, w, own);
        const double doubt = bias + olgm_dot(weights, own, OLGM_WORD_FEATURES);
        if (!isfinite(doubt)) return -1;
        if (doubts) doubts[w] = doubt;
        olgm_pool(doubt, w, count, x);
        if (doubt > most) {
            most = doubt;
            worst = w;
            memcpy(x, own, sizeof own);
        }
    }
    return worst;
}

#endif

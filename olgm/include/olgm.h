/* On-line garbage modelling for any Viterbi loop. Header-only C99 that also compiles as C++,
 * with no allocation and no globals.
 *
 *     olgm_tracker tracker;
 *     olgm_init(&tracker, 20, 1.0);
 *     for each frame:
 *         for each active unit, once: olgm_offer(&tracker, its local score);
 *         olgm_end_frame(&tracker);
 *     olgm_features(&tracker, hypothesis_scores, count, 15, features);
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
/* The largest gap between two hypotheses, in nats a frame. A missing one counts as this. */
#define OLGM_MAX_GAP 5.0

/* GCC unrolls a short loop before it would vectorize it, unless told not to. */
#if defined(__GNUC__) && __GNUC__ >= 8
#define OLGM_KEEP_LOOP _Pragma("GCC unroll 1")
#else
#define OLGM_KEEP_LOOP
#endif

typedef struct {
    int ranks;
    long frames;                    /* frames that had an active unit */
    double scale;                   /* nats for one of the host's score units */
    float best[OLGM_MAX_RANKS + 1]; /* this frame's scores in nats, best first, and a spare */
    double sums[OLGM_MAX_RANKS];    /* each rank's sum over the ended frames */
} olgm_tracker;

/* Start an utterance. `scale` is 1 for natural logs, -1 for costs, log(10) for base 10.
 * Returns 0, or -1 if `ranks` is outside 1 to OLGM_MAX_RANKS. */
static inline int olgm_init(olgm_tracker *t, int ranks, double scale) {
    int valid = ranks >= 1 && ranks <= OLGM_MAX_RANKS;
    t->ranks = valid ? ranks : 1;
    t->frames = 0;
    t->scale = scale;
    for (int i = 0; i < OLGM_MAX_RANKS; i++) {
        t->best[i] = -INFINITY;
        t->sums[i] = 0.0;
    }
    return valid ? 0 : -1;
}

/* Offer one active unit's local score. States that share a unit count once. */
static inline void olgm_offer(olgm_tracker *t, float score) {
    float nats = score * (float)t->scale;
    if (!(nats > t->best[t->ranks - 1])) return;
    int i = t->ranks - 1;
    for (; i > 0 && t->best[i - 1] < nats; i--) t->best[i] = t->best[i - 1];
    t->best[i] = nats;
}

/* A score that at least `ranks` units reach and few more do: the L-th best of the peaks of
 * OLGM_LANES interleaved groups. */
static inline float olgm_floor(const olgm_tracker *t, const float *scores, size_t units) {
    float peaks[OLGM_LANES], floor = -FLT_MAX, scale = (float)t->scale;
    int reaching[OLGM_LANES] = {0};
    for (int i = 0; i < OLGM_LANES; i++) peaks[i] = -FLT_MAX;
    for (size_t u = 0; u + OLGM_LANES <= units; u += OLGM_LANES)
        for (int i = 0; i < OLGM_LANES; i++) {
            float nats = scores[u + i] * scale;
            peaks[i] = nats > peaks[i] ? nats : peaks[i];
        }
    for (int k = 0; k < OLGM_LANES; k++) {
        OLGM_KEEP_LOOP
        for (int i = 0; i < OLGM_LANES; i++) reaching[i] += peaks[k] >= peaks[i];
    }
    for (int i = 0; i < OLGM_LANES; i++) {
        float options[2] = {-FLT_MAX, peaks[i]}, peak = options[reaching[i] >= t->ranks];
        floor = peak > floor ? peak : floor;
    }
    return floor;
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
    enum { RUN = 16, BATCH = 48 };
    const float floor = olgm_floor(t, scores, units), scale = (float)t->scale;
    float found[BATCH + RUN + OLGM_MAX_RANKS + 4];
    int count = 0;
    size_t u = 0;
    for (; u + RUN <= units; u += RUN) {
        unsigned char passed[RUN];
        uint64_t any[RUN / 8];
        OLGM_KEEP_LOOP
        for (int i = 0; i < RUN; i++) passed[i] = scores[u + i] * scale >= floor;
        memcpy(any, passed, RUN);
        if (!(any[0] | any[1])) continue;
        for (int i = 0; i < RUN; i++) {
            found[count] = scores[u + i] * scale;
            count += passed[i];
        }
        if (count >= BATCH) {
            olgm_merge(t, found, count);
            count = 0;
        }
    }
    for (; u < units; u++) {
        found[count] = scores[u] * scale;
        count += found[count] >= floor;
    }
    olgm_merge(t, found, count);
}

/* Close the frame and, unless `ranked` is NULL, copy its `ranks` scores there.
 * With too few active units the last one repeats; a frame with none is not counted. */
static inline void olgm_close_frame(olgm_tracker *t, float *ranked) {
    float last = t->best[0];
    int counted = last > -INFINITY;
    for (int i = 0; i < t->ranks; i++) {
        if (t->best[i] > -INFINITY) last = t->best[i];
        if (counted) t->sums[i] += last;
        if (ranked) ranked[i] = last;
        t->best[i] = -INFINITY;
    }
    t->frames += counted;
}

static inline void olgm_end_frame(olgm_tracker *t) { olgm_close_frame(t, NULL); }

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

#endif

/* A small isolated-word decoder in C. The lines marked "olgm" add rejection.
 *
 *     ./host_c SCORES...
 */
#include <stdio.h>
#include <stdlib.h>

#include "verifier.h" /* olgm: written by `olgm export` */

enum { UNITS = 16, WORDS = 5, STATES = 4 };
static const double BEAM = 40.0;
static const int UNIT_OF[WORDS][STATES] = {
    {0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}, {3, 9, 6, 12}};

static int best_first(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static void decode(const char *name, FILE *file) {
    olgm_tracker tracker;                     /* olgm */
    olgm_init(&tracker, VERIFIER_RANKS, 1.0); /* olgm */

    double paths[WORDS][STATES], ends[WORDS], confidence;
    for (int w = 0; w < WORDS; w++)
        for (int s = 0; s < STATES; s++) paths[w][s] = s ? -INFINITY : 0.0;
    for (float frame[UNITS]; fread(frame, sizeof frame, 1, file);) {
        unsigned char active[UNITS] = {0};
        double top = -INFINITY;
        for (int w = 0; w < WORDS; w++)
            for (int s = STATES - 1; s >= 0; s--) {
                if (s) paths[w][s] = fmax(paths[w][s], paths[w][s - 1]);
                if (paths[w][s] > -INFINITY) active[UNIT_OF[w][s]] = 1;
                top = fmax(top, paths[w][s] += frame[UNIT_OF[w][s]]);
            }
        olgm_update(&tracker, frame, active, UNITS); /* olgm */
        for (int w = 0; w < WORDS; w++)
            for (int s = 0; s < STATES; s++)
                if (paths[w][s] < top - BEAM) paths[w][s] = -INFINITY;
    }

    int best = 0;
    for (int w = 0; w < WORDS; w++)
        if ((ends[w] = paths[w][STATES - 1]) > ends[best]) best = w;
    qsort(ends, WORDS, sizeof *ends, best_first);
    if (verifier_accepts(&tracker, ends, WORDS, &confidence)) /* olgm */
        printf("%s word %d %.6f\n", name, best, confidence);
    else
        printf("%s rejected %.6f\n", name, confidence);
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(arguments[i], "rb");
        if (!file) {
            perror(arguments[i]);
            return 1;
        }
        decode(arguments[i], file);
        fclose(file);
    }
    return 0;
}

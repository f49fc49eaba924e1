// Prints the CPU microseconds that olgm.h takes for a frame of so many units, that the standard
// library takes to find the same best scores, and that a verdict on five words takes.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <random>
#include <vector>

#include "verifier.h"

constexpr int RANKS = 20, FRAMES = 100, WORDS = 5, PHONES = 25;
volatile double used;  // so that no work is optimized away

template <class Work>
double microseconds(int repeats, Work work) {
    double least = INFINITY;
    for (int turn = 0; turn < 9; turn++) {
        const clock_t start = clock();
        for (int i = 0; i < repeats; i++) work();
        least = std::min(least, 1e6 * (clock() - start) / CLOCKS_PER_SEC / repeats);
    }
    return least;
}

int main(int, char **arguments) {
    const int units = atoi(arguments[1]);
    // A processor would learn every branch of a few small frames.
    const int utterances = 1 + 10000 / units;
    std::vector<float> scores(utterances * FRAMES * units);
    std::mt19937 random;
    for (float &score : scores) score = std::normal_distribution<float>(-10, 3)(random);
    olgm_tracker tracker;
    olgm_frame kept[FRAMES];

    const double ours = microseconds(3, [&] {
        for (const float *row = scores.data(); row != scores.data() + scores.size();) {
            olgm_init(&tracker, RANKS, 1.0);
            olgm_keep(&tracker, kept, FRAMES);
            for (int t = 0; t < FRAMES; t++, row += units) {
                olgm_offer_silence(&tracker, row[0]);
                olgm_update(&tracker, row, NULL, units);
            }
            used = tracker.sums[RANKS - 1];
        }
    });
    const double theirs = microseconds(3, [&] {
        float best[RANKS];
        for (auto row = scores.begin(); row != scores.end(); row += units) {
            std::partial_sort_copy(row, row + units, best, best + RANKS, std::greater<float>());
            used = best[RANKS - 1];
        }
    });
    const double verdict = microseconds(1000, [&] {
        olgm_run path[PHONES];
        const std::vector<olgm_word> words(WORDS, {NULL, 10, 5.0, INFINITY, 0.0});
        const int length = FRAMES / PHONES;
        for (int i = 0; i < PHONES; i++)
            path[i] = olgm_span(&tracker, i * WORDS / PHONES, 1, i * length, (i + 1) * length, -20);
        double confidence;
        verifier_accepts_path(&tracker, path, PHONES, words.data(), WORDS, &confidence);
        used = confidence;
    });
    printf("%f %f %f\n", ours / FRAMES / utterances, theirs / FRAMES / utterances, verdict);
}

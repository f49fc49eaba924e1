// The same decoder in C++, written with costs as Kaldi's are: lower is better.
//
//     ./host_cpp SCORES...
#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <map>
#include <set>
#include <vector>

#include "verifier.h"  // olgm: written by `olgm export`

constexpr double BEAM = 40.0;
constexpr int UNITS = 16, STATES = 4;
const std::vector<std::array<int, STATES>> WORDS = {
    {0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}, {3, 9, 6, 12}};

using Tokens = std::map<std::pair<int, int>, double>;  // the cost of each word and state

static void decode(const char *name, std::istream &file) {
    olgm_tracker tracker;                       // olgm
    olgm_init(&tracker, VERIFIER_RANKS, -1.0);  // olgm: a scale of -1 says that these are costs

    Tokens tokens;
    for (size_t word = 0; word < WORDS.size(); word++) tokens[{word, 0}] = 0.0;
    for (float frame[UNITS]; file.read(reinterpret_cast<char *>(frame), sizeof frame);) {
        Tokens next;
        std::set<int> active;
        double lowest = INFINITY;
        for (auto [place, cost] : tokens)
            for (int state = place.second; state < std::min(place.second + 2, STATES); state++) {
                int unit = WORDS[place.first][state];
                double &held = next.try_emplace({place.first, state}, INFINITY).first->second;
                held = std::min(held, cost - frame[unit]);
                lowest = std::min(lowest, held);
                active.insert(unit);
            }
        for (int unit : active) olgm_offer(&tracker, -frame[unit]);  // olgm
        olgm_end_frame(&tracker);                                    // olgm
        tokens.clear();
        for (auto token : next)
            if (token.second <= lowest + BEAM) tokens.insert(token);
    }

    std::multimap<double, int> ends;
    for (auto [place, cost] : tokens)
        if (place.second == STATES - 1) ends.emplace(cost, place.first);
    std::vector<double> costs;
    for (auto end : ends) costs.push_back(end.first);
    double confidence;
    if (verifier_accepts(&tracker, costs.data(), costs.size(), &confidence))  // olgm
        std::printf("%s word %d %.6f\n", name, ends.begin()->second, confidence);
    else
        std::printf("%s rejected %.6f\n", name, confidence);
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        std::ifstream file(arguments[i], std::ios::binary);
        if (!file) {
            std::perror(arguments[i]);
            return 1;
        }
        decode(arguments[i], file);
    }
}

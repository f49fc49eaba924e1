"""A verifier as a C header, so that a device reaches the verdict with no Python."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from string import Template

import numpy as np

from olgm.core._tracker import MAX_RANKS
from olgm.core.evidence import MAX_NBEST
from olgm.errors import OlgmError
from olgm.features import (
    HEARD,
    PAPER_PATTERN,
    PLAIN_JUDGE,
    SENTENCE_FEATURES,
    WORD_FEATURES,
)
from olgm.verifier import Verifier

_HEADER = Template("""\
/* A verifier, written by `olgm export`. C99 or C++; it needs only olgm.h and the maths library. */
#ifndef ${NAME}_H
#define ${NAME}_H

#include "olgm.h"

${facts}#define ${NAME}_FEATURES $count

static inline const char *${name}_feature(int i) {
    static const char *const names[${NAME}_FEATURES] = {
$names
    };
    return names[i];
}

/* Larger means out of vocabulary. `x` has the features in the order of their names above. */
static inline double ${name}_score(const double *x) {
    static const double weights[${NAME}_FEATURES] = {
$weights
    };
    double y = $bias + olgm_dot(weights, x, ${NAME}_FEATURES);
${hidden}    return y;
}

/* Returns 1 to accept the features `x` and 0 to reject them, as it does NULL. `confidence` may be
 * NULL. */
static inline int ${name}_decide(const double *x, double *confidence) {
    const double y = x ? ${name}_score(x) : (double)INFINITY;
    if (confidence) *confidence = olgm_confidence(y, $slope, $intercept);
    return isfinite(y) && y <= $threshold;
}
$entry
#endif
""")

_HIDDEN = Template("""\
    /* Each hidden unit's weights, then its bias and its output weight. */
    static const double hidden[$units * (${NAME}_FEATURES + 2)] = {
$rows
    };
    for (int h = 0; h < $units; h++) {
        const double *unit = hidden + h * (${NAME}_FEATURES + 2);
        const double sum = unit[${NAME}_FEATURES] + olgm_dot(unit, x, ${NAME}_FEATURES);
        if (sum > 0.0) y += sum * unit[${NAME}_FEATURES + 1];
    }
""")

_FROM_SCORES = Template("""
#define ${NAME}_RANKS $ranks /* give this to olgm_init */
#define ${NAME}_NBEST $nbest /* hypotheses after this many are not read */

/* The verdict on the best hypothesis. `scores` holds `count` scores of distinct hypotheses, best
 * first. A tracker that was started with other ranks than ${NAME}_RANKS is always rejected. */
static inline int ${name}_accepts(
    const olgm_tracker *tracker, const double *scores, int count, double *confidence) {
    double x[${NAME}_FEATURES];
    if (tracker->ranks != ${NAME}_RANKS || olgm_features(tracker, scores, count, ${NAME}_NBEST, x))
        return ${name}_decide(NULL, confidence);
    return ${name}_decide(x, confidence);
}
""")

_FROM_PATH = Template("""
#define ${NAME}_RANKS $ranks /* give this to olgm_init */

/* The verdict on the best path, which has `runs` runs from olgm_span and `count` words. Unless it
 * is NULL, `word_confidences` gets the probability that each word is right.
 * A tracker that was started with other ranks than ${NAME}_RANKS is always rejected. */
static inline int ${name}_judge_path(
    const olgm_tracker *tracker, const olgm_run *path, int runs, const olgm_word *words, int count,
    double *confidence, double *word_confidences) {
    static const olgm_judge judge = {{
$judge
    }, $judge_bias, $scale};
    double x[${NAME}_FEATURES], chance, *doubts = word_confidences;
    const int worst = olgm_sentence_features(path, runs, words, count, &judge, x, doubts);
    const int judged = worst >= 0 && tracker->speech && tracker->ranks == ${NAME}_RANKS;
    const int allowed = judged && olgm_policy_allows(words, count, judge.scale);
    /* The remaining features each name a word, after the $skip characters of "$heard". */
    for (int i = OLGM_SENTENCE_FEATURES; allowed && i < ${NAME}_FEATURES; i++)
        x[i] = words[worst].text && !strcmp(words[worst].text, ${name}_feature(i) + $skip);
    const int accepted = ${name}_decide(allowed ? x : NULL, &chance);
    if (confidence) *confidence = chance;
    for (int w = 0; word_confidences && w < count; w++)
        word_confidences[w] = judged ? $word_confidence : 0.0;
    return accepted;
}

/* The same, without the words' confidences. */
static inline int ${name}_accepts_path(
    const olgm_tracker *tracker, const olgm_run *path, int runs, const olgm_word *words, int count,
    double *confidence) {
    return ${name}_judge_path(tracker, path, runs, words, count, confidence, NULL);
}
""")


def c_header(
    verifier: Verifier, name: str = "verifier", *, neighbours: bool = False, model: str = ""
) -> str:
    """C source whose names start with `name`. `neighbours` is for a host that scores those.

    `model` is recorded if the verifier names none itself.
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,40}", name) or name.lower().split("_")[0] == "olgm":
        raise OlgmError(f"{name!r} cannot name C functions; use a short name such as my_verifier")
    verifier = verifier if neighbours else verifier.for_hosts()
    names = {"name": name, "NAME": name.upper()}
    order, entry = _entry(verifier, names)

    def arranged(weights: list[float]) -> list[float]:
        return list(weights @ np.equal.outer(verifier.features, order))

    hidden = ""
    if layer := verifier.hidden:
        units = zip(layer.weights, layer.biases, layer.outputs, strict=True)
        rows = [_numbers([*arranged(weights), bias, output]) for weights, bias, output in units]
        hidden = _HIDDEN.substitute(names, units=len(rows), rows="\n".join(rows))
    return _HEADER.substitute(
        names,
        facts=_facts(verifier, name.upper(), model),
        count=len(order),
        names="\n".join(f"        {_string(feature)}," for feature in order),
        weights=_numbers(arranged(verifier.weights)),
        hidden=hidden,
        entry=entry,
        **{
            key: float(getattr(verifier, key))
            for key in ("bias", "slope", "intercept", "threshold")
        },
    )


def _facts(verifier: Verifier, prefix: str, model: str) -> str:
    """What the verifier is for, where that is known."""
    facts = ""
    if model := str(verifier.settings.get("model", model)):
        facts += f"#define {prefix}_MODEL {_string(model)} /* whose scores it judges */\n"
    rates, thresholds = np.array(verifier.false_accepts).reshape(-1, 2).T
    if len(rates) and thresholds[0] <= verifier.threshold <= thresholds[-1]:
        rate = np.interp(verifier.threshold, thresholds, rates)
        facts += f"#define {prefix}_FALSE_ACCEPT {rate:.3g} /* of other speech is to pass */\n"
    return facts


def _entry(verifier: Verifier, names: dict[str, str]) -> tuple[Sequence[str], str]:
    """The order of the features, and the function that computes them, if olgm.h can."""
    if verifier.corrections:
        raise OlgmError(
            "the verifier is an earlier release's; fit it again, or export a shipped one"
        )
    heard = [name for name in verifier.features if name.startswith(HEARD)]
    if all(re.fullmatch(PAPER_PATTERN, feature) for feature in verifier.features):
        ranks = _count(verifier, "ranks", "d", MAX_RANKS)
        nbest = _count(verifier, "nbest", "h", MAX_NBEST)
        order = [f"d{i}" for i in range(1, ranks + 1)] + [f"h{i}" for i in range(2, nbest + 1)]
        if set(verifier.features) <= set(order):
            return order, _FROM_SCORES.substitute(names, ranks=ranks, nbest=nbest)
    if not verifier.settings:  # fitted on a table, whose columns the host computes itself
        return list(dict.fromkeys(verifier.features)), ""
    if others := verifier.named.difference(SENTENCE_FEATURES, heard):
        raise OlgmError(
            f"the verifier needs the feature {min(others)!r}, which olgm.h does not compute; "
            "fit it again from the recordings"
        )
    judge = verifier.words or PLAIN_JUDGE
    own = f"olgm_confidence(doubts[w], {float(judge.slope)}, {float(judge.intercept)})"
    return [*SENTENCE_FEATURES, *dict.fromkeys(heard)], _FROM_PATH.substitute(
        names,
        ranks=_count(verifier, "ranks", "d", MAX_RANKS),
        judge=_numbers(judge.arranged(WORD_FEATURES)),
        judge_bias=float(judge.bias),
        scale=float(judge.scale),
        word_confidence=own if verifier.words else "chance",
        heard=HEARD,
        skip=len(HEARD),
    )


def _count(verifier: Verifier, setting: str, letter: str, limit: int) -> int:
    """A recorded setting, or for a verifier fitted on a bare table, what its columns imply."""
    numbered = [int(f[1:]) for f in verifier.features if re.fullmatch(letter + "[0-9]{1,3}", f)]
    count = verifier.settings.get(setting, max(numbered, default=1))
    if count not in range(1, limit + 1):
        raise OlgmError(f"the verifier's {setting} is {count!r}; fit one with 1 to {limit}")
    return int(count)


def _string(text: str) -> str:
    """A C literal in UTF-8, with all but the plainest characters escaped."""
    escaped = re.sub(rb"[^\w :'./-]", lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _numbers(values: Iterable[float]) -> str:
    text = " ".join(f"{float(value)!r}," for value in values)
    return textwrap.indent(textwrap.fill(text, 92, break_on_hyphens=False), " " * 8)

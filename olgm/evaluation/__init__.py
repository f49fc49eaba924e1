"""Comparing rejection methods on the same scores and splits."""

from olgm.data.own_scores import with_scores
from olgm.evaluation.compare import Fold, evaluate
from olgm.evaluation.explicit import HmmSize
from olgm.evaluation.methods import Methods, fit_methods
from olgm.evaluation.near_misses import make_near_misses
from olgm.evaluation.summary import Evaluation, Summary
from olgm.evaluation.words import Heard, evaluate_words

__all__ = [
    "Evaluation",
    "Fold",
    "Heard",
    "HmmSize",
    "Methods",
    "Summary",
    "evaluate",
    "evaluate_words",
    "fit_methods",
    "make_near_misses",
    "with_scores",
]

"""Comparing rejection methods on the same scores and splits."""

from olgm.evaluation.compare import Methods, evaluate, fit_methods
from olgm.evaluation.summary import Evaluation, Summary

__all__ = ["Evaluation", "Methods", "Summary", "evaluate", "fit_methods"]

"""The discriminant as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from olgm.arrays import Doubles
from olgm.errors import OlgmError
from olgm.training.lda import calibrate, fit_lda
from olgm.training.rates import choose_threshold


class GarbageClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Tells valid utterances from out-of-vocabulary ones by a linear discriminant.

    The class that sorts last is the valid one: "valid" after "oov", 1 after 0, True after False.

    Parameters
    ----------
    shrinkage : float from 0 to 1, or None to choose it out of fold.
    false_accept, false_reject : the rate that `predict` aims for; give at most one. With neither,
        `predict` gives the likelier class.

    Attributes
    ----------
    weights_ : shape (n_features,). Larger `X @ weights_` means out of vocabulary.
    threshold_ : `X @ weights_` above this is rejected.
    shrinkage_ : the shrinkage used.
    """

    def __init__(
        self,
        shrinkage: float | None = None,
        false_accept: float | None = None,
        false_reject: float | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.false_accept = false_accept
        self.false_reject = false_reject

    def fit(self, X: ArrayLike, y: ArrayLike, speakers: ArrayLike | None = None) -> Self:
        """Fit to X (n_samples, n_features). `speakers` keeps each speaker within one fold."""
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        check_consistent_length(labels, speakers)
        self.classes_, counts = np.unique(labels, return_counts=True)
        if len(counts) > 2:
            raise OlgmError("Only binary classification is supported. Use valid and oov")
        if len(counts) < 2 or counts.min() < 2:
            raise OlgmError("y: 1 class has fewer than two examples; give both valid and oov ones")

        oov = labels == self.classes_[0]
        names = None if speakers is None else np.asarray(speakers, str).tolist()
        fitted = fit_lda(values, oov, names, self.shrinkage)
        scores = fitted.held_out - fitted.bias
        self.weights_, self.shrinkage_ = fitted.weights, fitted.shrinkage
        self.slope_, self.intercept_ = calibrate(scores, oov)
        if self.false_accept is None and self.false_reject is None:
            self.threshold_ = -self.intercept_ / self.slope_
        else:
            self.threshold_ = choose_threshold(
                scores[oov], scores[~oov], self.false_accept, self.false_reject
            )
        return self

    def decision_function(self, X: ArrayLike) -> Doubles:
        """The margin below the threshold: positive for what is accepted."""
        scores = self._scores(X)
        return self.threshold_ - scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's class."""
        accepted = self.decision_function(X) >= 0
        return np.asarray(self.classes_[accepted.astype(int)])

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Calibrated probabilities of shape (n_samples, 2): out of vocabulary, then valid."""
        oov = expit(self._scores(X) * self.slope_ + self.intercept_)
        return np.column_stack([oov, 1 - oov])

    def _scores(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False) @ self.weights_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

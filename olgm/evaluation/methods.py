"""Fitting every rejection method on one set of examples, and running them on another."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from olgm.data.table import ScoreTable
from olgm.errors import OlgmError
from olgm.evaluation.columns import fit_columns, run_columns
from olgm.evaluation.explicit import Baseline, HmmSize, run_baselines, tune_baselines
from olgm.evaluation.metrics import Verdicts
from olgm.evaluation.provenance import DataRecord
from olgm.recognition.recognizer import Recognizer
from olgm.training.calibration import Target
from olgm.training.corpus import Data
from olgm.training.dataset import Dataset, as_dataset, shipped_verifier
from olgm.training.fit import PAPER_FEATURES, check_classes, fit_dataset, set_threshold
from olgm.verifier import Verifier

ON_LINE = "on-line garbage"
PAPER_METHODS = {"LDA on d": "paper-d", "LDA on h": "paper-h", "LDA on d and h": "paper"}


@dataclass(frozen=True)
class Methods:
    """The methods that need fit data, once fitted. They can be tested on any grammar."""

    verifiers: dict[str, Verifier] = field(default_factory=dict)
    baselines: dict[str, Baseline] = field(default_factory=dict)
    fitted_on: DataRecord | None = None
    columns: dict[str, Verifier] = field(default_factory=dict)
    false_accept: float | None = None  # that their thresholds aim at


def fit_methods(
    data: Data,
    recognizer: Recognizer | None = None,
    *,
    false_accept: float | None = None,
    hmm: HmmSize | None = None,
    jobs: int = 1,
    progress: bool = False,
) -> Methods:
    """Fit all that the data allow. The explicit baselines need the recordings' `recognizer`."""
    base, target = shipped_verifier(data), Target(false_accept)
    unaided = _unaided(data)
    dataset = as_dataset(unaided)
    check_classes(dataset)
    check_decoded_by(recognizer, dataset)
    verifiers = {}
    ranks, rivals = (dataset.named(PAPER_FEATURES[name]) for name in ("paper-d", "paper-h"))
    if ranks:
        mean = Verifier(features=ranks, weights=[1 / len(ranks)] * len(ranks), threshold=0)
        verifiers[ON_LINE] = set_threshold(mean, dataset, dataset.scores(mean), target)
    for (name, method), possible in zip(
        PAPER_METHODS.items(), (ranks, rivals, ranks and rivals), strict=True
    ):
        if possible:
            verifiers[name] = fit_dataset(dataset, target, None, method, None).verifier
    own = as_dataset(data, base)
    if min(own.class_sizes) >= 2:  # it may reject nearly all of a class outright
        verifiers["fitted"] = fit_dataset(own, target, None, "default", base).verifier
    baselines = {}
    if recognizer is not None and not isinstance(unaided, ScoreTable):
        baselines = tune_baselines(unaided, recognizer, target, hmm or HmmSize(), jobs, progress)
    columns = fit_columns(data, dataset.labels, target)
    return Methods(verifiers, baselines, DataRecord.of(data), columns, target.rates[0])


def run_methods(
    methods: Methods, test: Data, recognizer: Recognizer | None, jobs: int, progress: bool
) -> dict[str, Verdicts]:
    """Each method's verdict on each example."""
    unaided = _unaided(test)
    plain, own = as_dataset(unaided), as_dataset(test, shipped_verifier(test))
    verdicts = run_columns(methods.columns, test)
    for name, verifier in methods.verifiers.items():
        verifier.check(own.settings)
        dataset = plain if name in (ON_LINE, *PAPER_METHODS) else own
        shrinkage = verifier.notes.get("shrinkage")
        tuning = "" if shrinkage is None else f"shrinkage {shrinkage:g}"
        verdicts[name] = Verdicts.on(dataset, verifier, tuning)
    if methods.baselines:
        if recognizer is None or isinstance(unaided, ScoreTable):
            raise OlgmError("the explicit baselines need recordings; pass those, and a recognizer")
        verdicts |= run_baselines(methods.baselines, unaided, plain, recognizer, jobs, progress)
    return verdicts


def check_decoded_by(recognizer: Recognizer | None, dataset: Dataset) -> None:
    """Refuse evidence that the recognizer's own scores could not be held against."""
    if recognizer is not None and dataset.settings != recognizer.compiled.settings:
        raise OlgmError("the data come from another model or search; decode them again")


def _unaided(data: Data) -> Data:
    """Rejecting a word that lost to a rival is a part of olgm's method, and of no other."""
    if isinstance(data, ScoreTable):
        return data
    return [replace(each, evidence=replace(each.evidence, opposed=[])) for each in data]

"""Judge every method on the same examples, and none on what it was fitted to."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from olgm.arrays import Bools
from olgm.data.examples import Example
from olgm.data.table import ScoreTable
from olgm.errors import OlgmError
from olgm.evaluation.cost import added_cpu
from olgm.evaluation.explicit import HmmSize, usable_examples
from olgm.evaluation.methods import Methods, check_decoded_by, fit_methods, run_methods
from olgm.evaluation.metrics import MEDIUM, Verdicts, compare_with_best, error_rates
from olgm.evaluation.provenance import DataRecord, GrammarRecord, Provenance
from olgm.evaluation.summary import Case, Evaluation, Summary
from olgm.recognition.recognizer import Recognizer
from olgm.training.corpus import Data
from olgm.training.dataset import as_dataset, shipped_verifier, suited_to
from olgm.training.folds import assign_folds
from olgm.training.labels import Labels
from olgm.verifier import Verifier

FEWEST = 10  # examples of each class with which a test set is split for fitting
FEW_IMPOSTORS = 60  # with fewer, a true rate of 5% may well show as none


class Fold(NamedTuple):
    """Methods, and which test examples they judge."""

    methods: Methods
    inside: Bools


def evaluate(
    test: Data,
    methods: Methods | Sequence[Fold] | None = None,
    recognizer: Recognizer | None = None,
    *,
    verifiers: Mapping[str, Verifier] | None = None,
    false_accept: float | None = None,
    hmm: HmmSize | None = None,
    jobs: int = 1,
    progress: bool = False,
) -> Evaluation:
    """Judge `methods`, the shipped verifier and any other `verifiers` on `test`.

    With no `methods`, each half of the speakers is judged by methods fitted on the other half.
    `methods` may also be folds, which must have each example in exactly one.
    `false_accept` moves the verifiers' own thresholds, and sets those of methods fitted here.
    """
    base = shipped_verifier(test)
    dataset = as_dataset(test, base)
    labels, cases = dataset.labels, _cases(test)
    given = {"shipped": base} if base else {}
    given |= {name: suited_to(test, verifier) for name, verifier in (verifiers or {}).items()}
    for verifier in given.values():
        verifier.check(dataset.settings)
    if false_accept is not None:
        given = {name: verifier.at(false_accept=false_accept) for name, verifier in given.items()}
    check_decoded_by(recognizer, dataset)

    notes = []
    fit_set = methods.fitted_on if isinstance(methods, Methods) else None
    if methods is None and min(labels.right.sum(), (~labels.valid).sum()) < FEWEST:
        methods = Methods()
        notes.append(f"Nothing was fitted: that takes a fit set, or {FEWEST} examples a class.")
    elif methods is None:
        fit = partial(fit_methods, false_accept=false_accept, hmm=hmm, jobs=jobs, progress=progress)
        halves, of = _halves(test, labels)
        methods = [Fold(fit(_subset(test, ~inside), recognizer), inside) for inside in halves]
        notes.append(
            f"There is no fit set, so each half of the {of} was judged by methods fitted on the "
            "other half."
        )
    if isinstance(methods, Methods):
        verdicts = run_methods(methods, test, recognizer, jobs, progress)
    else:
        verdicts = _run_folds(methods, test, recognizer, jobs, progress)
        methods = methods[-1].methods

    for name, verifier in given.items():
        seen = dataset if base and verifier.words == base.words else as_dataset(test, verifier)
        verdicts[name] = Verdicts.on(seen, verifier)
    if methods.fitted_on and "fitted" not in verdicts:
        notes.append("No verifier was fitted, since rival words left too few examples to fit on.")
    if not verdicts:
        raise OlgmError(f"nothing to compare; give a fit set or {FEWEST} examples of each class")

    verdicts = dict(sorted(verdicts.items(), key=lambda item: item[0] == "fitted"))
    metrics = {name: error_rates(labels, each) for name, each in verdicts.items()}
    bare_cpu = None
    if recognizer is not None and not isinstance(test, ScoreTable) and dataset.usable.any():
        timed = {name: v for name, v in (methods.verifiers | given).items() if name in metrics}
        usable = usable_examples(test, dataset)
        bare_cpu, added = added_cpu(timed, methods.baselines, usable, recognizer)
        for name, seconds in added.items():
            metrics[name].added_cpu = seconds
    labelled = any(case.said for case, valid in zip(cases, labels.valid, strict=True) if valid)
    grammar = GrammarRecord.of(recognizer.grammar) if recognizer else None
    provenance = Provenance(dataset.settings, grammar, fit_set, DataRecord.of(test))
    summary = Summary(
        examples=labels.counts,
        impostors=labels.impostor_kind,
        recognized=float(labels.right[labels.valid].mean()) if labelled else None,
        bare_cpu=bare_cpu,
        methods=metrics,
        against_explicit=compare_with_best(labels, verdicts, list(methods.baselines)),
        notes=[*notes, *_cautions(labels, verdicts, provenance)],
        provenance=provenance,
    )
    return Evaluation(summary, cases, labels, verdicts)


def _halves(test: Data, labels: Labels) -> tuple[list[Bools], str]:
    """Two halves, and what they are halves of. A recording that is used twice stays in one."""
    names = [""] * len(labels.kinds)
    if not isinstance(test, ScoreTable):
        names = [repr(example.clip.source) for example in test]
    if len(set(labels.speakers)) > 1:
        groups = [speaker or name for speaker, name in zip(labels.speakers, names, strict=True)]
        folds, by_speaker = assign_folds(~labels.valid, groups, 2)
        if by_speaker:
            return [folds == 0, folds == 1], "speakers"
    folds, _ = assign_folds(~labels.valid, names, 2)
    return [folds == 0, folds == 1], "examples"


def _run_folds(
    folds: Sequence[Fold], test: Data, recognizer: Recognizer | None, jobs: int, progress: bool
) -> dict[str, Verdicts]:
    """All folds' verdicts in the examples' order, with log odds as their common scale."""
    if not np.all(np.sum([fold.inside for fold in folds], axis=0) == 1):
        raise OlgmError("folds: an example is in none or in several; put each in exactly one")
    parts = [
        run_methods(methods, _subset(test, inside), recognizer, jobs, progress)
        for methods, inside in folds
    ]
    place = np.argsort(np.concatenate([np.flatnonzero(fold.inside) for fold in folds]))

    def joined(verdicts: list[Verdicts]) -> Verdicts:
        confidence = np.concatenate([each.confidence for each in verdicts])[place]
        accepted = np.concatenate([each.accepted for each in verdicts])[place]
        tuning = "; ".join(dict.fromkeys(filter(None, (each.tuning for each in verdicts))))
        return Verdicts(-logit(np.minimum(confidence, 1 - 1e-16)), confidence, accepted, tuning)

    in_all = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: joined([part[name] for part in parts]) for name in in_all}


def _cautions(labels: Labels, verdicts: Mapping[str, Verdicts], run: Provenance) -> Iterator[str]:
    if 0 < (count := int(labels.impostors.sum())) < FEW_IMPOSTORS:
        yield (
            f"FAR@5, right@5 and equal error rest on only {count} {labels.impostor_kind} examples, "
            f"and their intervals may be too narrow; use {FEW_IMPOSTORS} or more."
        )
    if run.fit and run.fit.fingerprint == run.test.fingerprint:
        yield "The methods were fitted on the test data, which flatters them; give no fit set."
    elif run.fit and (shared := set(run.fit.speakers) & set(run.test.speakers)):
        yield (
            f"{len(shared):,} of the {len(run.test.speakers):,} test speakers are in the fit set "
            "too, so new speakers may fare worse."
        )
    if labels.valid.any() and labels.impostors.any():
        lost = {name: np.isinf(v.scores[labels.valid]).mean() for name, v in verdicts.items()}
        if over := [f"{name} ({share:.1%})" for name, share in lost.items() if share > MEDIUM]:
            yield (
                "These methods reject a share of the valid examples at any threshold, and a figure "
                f"for a lower SRR is read at that share: {'; '.join(over)}."
            )


def _subset(data: Data, chosen: Bools) -> Data:
    rows = np.flatnonzero(chosen).tolist()
    if not isinstance(data, ScoreTable):
        return [data[row] for row in rows]
    ids, speakers = ([column[row] for row in rows] for column in (data.ids, data.speakers))
    return ScoreTable(data.features, data.values[chosen], data.valid[chosen], ids, speakers)


def _cases(data: Data) -> list[Case]:
    if isinstance(data, ScoreTable):
        return [Case(name, "", "") for name in data.ids]
    return [_case(example) for example in data]


def _case(example: Example) -> Case:
    clip, hypotheses = example.clip, example.evidence.hypotheses
    name = f"{clip.audio} from {clip.start:g} s" if clip.start else clip.audio
    said = clip.text or "; ".join(f"{slot}={value}" for slot, value in clip.slots.items())
    return Case(name, said, hypotheses[0].text if hypotheses else "", example)

"""Make the shipped verifiers from the fit.csv files, more recordings and synthetic speech.

Run it as `python -m scripts.train_verifier`, with OLGM_SPEECH set. Slow steps are kept in
~/.cache/olgm/verifiers; delete that after changing a model or the search.
"""

from collections.abc import Sequence
from functools import partial

import click
import numpy as np
from msgspec.structs import replace
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from olgm.core.evidence import Settings
from olgm.core.verifier import SHIPPED, Verifier
from olgm.features import GARBAGE_FEATURES, NEIGHBOUR_FEATURES, SILENCE_FEATURES, WORD_FEATURES
from olgm.training.classifier import GarbageClassifier
from olgm.training.rates import lower_quantile
from scripts.verifier.study import SHRINKAGE, SIZES, Study, as_from_a_host
from scripts.verifier.takes import NEURAL, PARAKEET, SPHINX, WAV2VEC2
from scripts.verifier.trials import run_trials

SHARES = {NEURAL: 1.0, SPHINX: 1.0, WAV2VEC2: 0.5, PARAKEET: 0.5}  # of the random grammars
GENERIC = (SPHINX, WAV2VEC2, PARAKEET)  # the default model is left out, to measure on
FOREIGN_SHARE = 0.2

GARBAGE = ("d1_word", "d1_root", "d1_phones", *GARBAGE_FEATURES, *SILENCE_FEATURES)
ABLATIONS = {
    "Every feature": (),
    "Without any on-line garbage score (d)": GARBAGE,
    "Without the ranks below the first": GARBAGE_FEATURES,
    "Without the grammar's rivals (h)": ("h_grammar", "h_tie"),
    "Without the neighbours": NEIGHBOUR_FEATURES,
    "Without the sizes": ("log_phones", "log_choices", *SIZES),
}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("models", nargs=-1, type=click.Choice(list(SHARES)))
def models(models: tuple[str, ...]) -> None:
    """Write each model's own verifier."""
    for name in models or SHARES:
        trials = run_trials(name, SHARES[name])
        hosted = Study(as_from_a_host(trials))
        steps = [(Study(trials), ()), (hosted, NEIGHBOUR_FEATURES)]
        if name != NEURAL:  # evidence that olgm 0.1 saved has no ranks over the anchors
            steps.append((hosted, GARBAGE_FEATURES))
        settings = trials[0].evidence.settings.copy()
        del settings["max_active"]  # the features are of the anchors, whatever is active
        verifier = _with_fallbacks(steps, settings)
        verifier.save(SHIPPED / f"{name.replace('/', '--')}.json")


@main.command()
def generic() -> None:
    """Write one verifier for any CTC model, one for Gaussian mixtures, and one for any model."""
    known = [run_trials(name, SHARES[name]) for name in GENERIC]
    hosted = list(map(as_from_a_host, known))
    ranked = as_from_a_host(run_trials(SPHINX, FOREIGN_SHARE, "ranked"))
    foreign = [as_from_a_host(run_trials(name, FOREIGN_SHARE, "unknown")) for name in GENERIC]
    settings = {"ranks": known[0][0].evidence.settings["ranks"]}
    # How far apart the ranks lie depends on the number of units, which among HMMs varies most.
    chains = {
        "ctc": [
            (Study(*known[1:]), ()),
            (Study(*hosted[1:]), NEIGHBOUR_FEATURES),
            (Study(*hosted[1:]), GARBAGE_FEATURES),
            (Study(*foreign[1:]), SILENCE_FEATURES),
        ],
        "gmm": [
            (Study(known[0]), GARBAGE_FEATURES),
            (Study(hosted[0][::4], ranked), NEIGHBOUR_FEATURES),
            (Study(foreign[0]), SILENCE_FEATURES),
        ],
        "generic": [
            (Study(*known), GARBAGE_FEATURES),
            (Study(hosted[0][::4], ranked, *hosted[1:]), NEIGHBOUR_FEATURES),
            (Study(*foreign), SILENCE_FEATURES),
        ],
    }
    for name, steps in chains.items():
        _with_fallbacks(steps, settings).save(SHIPPED / f"{name}.json")


def _with_fallbacks(steps: Sequence[tuple[Study, Sequence[str]]], settings: Settings) -> Verifier:
    """Each step does without some more features, and is the fallback of the one before."""
    verifier = None
    for count in range(len(steps), 0, -1):
        study, lacking = steps[count - 1][0], {name for _, own in steps[:count] for name in own}
        features = [name for name in WORD_FEATURES if name not in lacking]
        own = study.verifier(features, settings)
        verifier = replace(own, fallback=verifier)
    assert verifier is not None
    return verifier


@main.command()
def ablation() -> None:
    """Leave out features, or add a hidden layer, and judge on corpora that were not fitted on."""
    click.echo(
        "### What each part of the verifier adds\n\n"
        "Each cell is right@5 on the verifier's training trials, half of them degraded, from a "
        "verifier that was fitted on other corpora. No test set is read.\n"
    )
    for name in (NEURAL, SPHINX):
        trials = run_trials(name, SHARES[name])
        study, hosted = Study(trials), Study(as_from_a_host(trials))
        others = np.isin(study.corpus, ["coffee", "numbers", "asterisk"])
        folds = np.select([study.corpus == "commands", others], [0, 1], 2)
        lists = study.design == "words"
        views = {
            "commands": (study.design == "commands", "speech"),
            "Over 100 words": (lists & (study.vocabulary > 100), "speech"),
            "Rhymes": (study.design == "pairs", "rhyme"),
            "One wrong word": (study.design == "phrases", "near-miss"),
            "coffee-near-miss": (study.design == "coffee-near-miss", "near-miss"),
        }
        click.echo(f"| {name} | {' | '.join(views)} | Mean |\n|---|{'---:|' * (len(views) + 1)}")
        lda = partial(GarbageClassifier, SHRINKAGE)
        rows = [(title, left_out, lda) for title, left_out in ABLATIONS.items()]
        for title, left_out, classifier in [*rows, ("With a hidden layer", (), _hidden_layer)]:
            features = [name for name in WORD_FEATURES if name not in left_out]
            seen = hosted if left_out == NEIGHBOUR_FEATURES else study
            scores = seen.held_out(features, folds, classifier).clip(max=1)
            cells = []
            for view, kind in views.values():
                passed = scores <= lower_quantile(scores[view & (study.kind == kind)], 0.05)
                cells.append(100 * (passed & study.right)[view & (study.kind == "valid")].mean())
            click.echo(f"| {title} | {' | '.join(f'{c:.1f}' for c in [*cells, np.mean(cells)])} |")
        click.echo()


def _hidden_layer() -> Pipeline:
    network = MLPClassifier((24,), alpha=0.1, early_stopping=True, random_state=0)
    return make_pipeline(StandardScaler(), network)


if __name__ == "__main__":
    main()

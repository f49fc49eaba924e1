"""Make the shipped verifiers from the fit.csv files, more recordings and synthetic speech.

Run it as `python -m scripts.train_verifier`, with OLGM_SPEECH set. Slow steps are kept in
~/.cache/olgm/verifiers; delete that after changing a model or the search.
"""

from collections.abc import Sequence

import click
import numpy as np
from msgspec.structs import replace

from olgm.core.evidence import Evidence, Settings
from olgm.features import OF_RIVALS, OF_SILENCE, WORD_FEATURES
from olgm.training.rates import lower_quantile
from olgm.verifier import Verifier
from olgm.verifier.storage import SHIPPED
from scripts.verifier.study import LIKELIHOODS, POSTERIORS, Study, as_from_a_host
from scripts.verifier.takes import NEURAL, PARAKEET, SMALL, SPHINX, WAV2VEC2
from scripts.verifier.trials import Trial, run_trials

SHARES = {NEURAL: 1.0, SMALL: 1.0, SPHINX: 1.0, WAV2VEC2: 0.5, PARAKEET: 0.5}  # of the grammars
FOREIGN_SHARE = 0.2
OWN = dict.fromkeys(SHARES, POSTERIORS) | {SPHINX: LIKELIHOODS}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("models", nargs=-1, type=click.Choice(list(OWN)))
def models(models: tuple[str, ...]) -> None:
    """Write each model's own verifier."""
    for name in models or OWN:
        trials = run_trials(name, SHARES[name])
        settings = trials[0].evidence.settings.copy()
        del settings["max_active"]  # the features are of the anchors, whatever is active
        steps = [[trials], [as_from_a_host(trials)]]
        _with_fallbacks(steps, OWN[name], settings).save(
            SHIPPED / f"{name.replace('/', '--')}.json"
        )


@main.command()
def generic() -> None:
    """Write one verifier for any CTC model, one for Gaussian mixtures, and one for any model."""
    names = SPHINX, WAV2VEC2, PARAKEET  # olgm's own networks are left out, to measure on
    known = [run_trials(name, SHARES[name]) for name in names]
    hosted = list(map(as_from_a_host, known))
    ranked = as_from_a_host(run_trials(SPHINX, FOREIGN_SHARE, "ranked"))
    foreign = [as_from_a_host(run_trials(name, FOREIGN_SHARE, "unknown")) for name in names]
    settings = {"ranks": known[0][0].evidence.settings["ranks"]}
    for name, scale, steps in [
        ("ctc", POSTERIORS, [known[1:], hosted[1:], foreign[1:]]),
        ("gmm", LIKELIHOODS, [known[:1], [hosted[0][::4], ranked], foreign[:1]]),
        # Gaussians fall further behind their best scores, so a network's weights are safe for them.
        (
            "generic",
            POSTERIORS,
            [known[::-1], [*hosted[1:], hosted[0][::4], ranked], foreign[::-1]],
        ),
    ]:
        _with_fallbacks(steps, scale, settings).save(SHIPPED / f"{name}.json")


def _with_fallbacks(
    steps: Sequence[Sequence[list[Trial]]], scale: float, settings: Settings
) -> Verifier:
    """One for all the features, then one without rivals, then one without silence either."""
    verifier = None
    for count, sources in reversed(list(enumerate(steps))):
        lacking = ((), OF_RIVALS, OF_RIVALS + OF_SILENCE)[count]
        features = [name for name in WORD_FEATURES if name not in lacking]
        own = Study(*sources, scale=scale).verifier(features, settings, taught_by=2)
        verifier = replace(own, fallback=verifier)
    assert verifier is not None
    return verifier


def _first_rank(evidence: Evidence) -> Evidence:
    path = evidence.path
    gaps = path.gaps | {"soft": path.gaps["best"]} if path else {}
    return replace(evidence, path=path and replace(path, gaps=gaps))


def _one_best(evidence: Evidence) -> Evidence:
    return replace(evidence, hypotheses=evidence.hypotheses[:1], synonyms=[])


def _uncontested(evidence: Evidence) -> Evidence:
    return replace(evidence, contests=[], opposed=[])


# What each row takes from the evidence, and which features it leaves out.
ABLATIONS = {
    "Every feature": (None, ()),
    "Without any on-line garbage score": (None, ("d_garbage", "d_silence", "left_over")),
    "Without the ranks below the first": (_first_rank, ()),
    "Without silence and the left-over speech": (None, ("d_silence", "left_over")),
    "Without the N best": (_one_best, ("h_meanings",)),
    "Without the rivals in the language": (_uncontested, OF_RIVALS),
    "Without the prior and the sizes": (None, ("log_crowd", "log_phones", "log_words")),
}


@main.command()
def ablation() -> None:
    """Leave out each part, and judge on corpora that were not fitted on."""
    click.echo(
        "### What each part of the verifier adds\n\n"
        "The verifier's training trials, half of them degraded, are judged by a verifier that was "
        "fitted on other corpora. Each cell is right@5, but the last is the share of valid clips "
        "that are accepted and wrong where 2% of other words pass. No test set is read.\n"
    )
    for name in (NEURAL, SPHINX):
        trials = run_trials(name, SHARES[name])
        for title, (change, left_out) in ABLATIONS.items():
            changed = [t._replace(evidence=change(t.evidence)) if change else t for t in trials]
            features = [feature for feature in WORD_FEATURES if feature not in left_out]
            cells = _held_out(Study(changed, scale=OWN[name]), features)
            if not left_out and not change:
                click.echo(f"| {name} | {' | '.join(cells)} |\n|---|{'---:|' * len(cells)}")
            click.echo(f"| {title} | {' | '.join(f'{100 * c:.1f}' for c in cells.values())} |")
        click.echo()


def _held_out(study: Study, features: Sequence[str]) -> dict[str, float]:
    others = np.isin(study.corpus, ["coffee", "numbers", "asterisk"])
    folds = np.select([study.corpus == "commands", others], [0, 1], 2)
    doubts = np.choose(folds, [study.doubts(study.judge(features, folds != f)) for f in range(3)])
    valid, lists = study.kind == "valid", study.design == "words"

    def passed(impostors: np.ndarray, rate: float) -> np.ndarray:
        return doubts <= lower_quantile(doubts[impostors].clip(max=50), rate)

    views = {
        "commands": (study.design == "commands", "speech"),
        "Over 100 words": (lists & (study.vocabulary > 100), "speech"),
        "Rhymes": (study.design == "pairs", "rhyme"),
        "One wrong word": (study.design == "phrases", "near-miss"),
        "One more word": (study.design == "phrases", "extra"),
        "coffee-near-miss": (study.design == "coffee-near-miss", "near-miss"),
    }
    cells = {
        title: (passed(view & (study.kind == kind), 0.05) & study.right)[view & valid].mean()
        for title, (view, kind) in views.items()
    }
    wrong = passed(lists & (study.kind == "speech"), 0.02) & ~study.right
    return cells | {"Mean": np.mean([*cells.values()]), "Wrong": wrong[valid].mean()}


if __name__ == "__main__":
    main()

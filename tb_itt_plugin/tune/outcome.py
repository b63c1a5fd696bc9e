"""What a search has shown: the answer of `tb-itt tune`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.text.quantities import counted, quantity
from tb_itt_plugin.tune.changes import BASELINE, Candidate, Program, Setup
from tb_itt_plugin.tune.losses import loss_effect
from tb_itt_plugin.tune.search import Search
from tb_itt_plugin.tune.statistics import WORTHWHILE, Noise, interval, speedup, typical

_BUSY_CORES = 0.25


@dataclass
class Gain:
    change: str
    speedup: float
    """Over the baseline."""
    interval: tuple[float, float] | None


@dataclass
class Best(Gain):
    command: str


@dataclass
class Outcome:
    baseline_step_s: float | None
    best: Best | None
    trials: list[Gain]
    notices: list[Notice]


def outcome_of(search: Search, program: Program) -> Outcome:
    everything = [*search.trials, *search.fresh]
    setups = list(dict.fromkeys(trial.setup for trial in search.trials))
    baseline_s = search.times_s(BASELINE, everything)
    noise = Noise().with_groups(search.times_s(setup, everything) for setup in setups)
    gains = [
        Gain(setup.text, speedup(baseline_s, times_s), interval(baseline_s, times_s, noise))
        for setup in setups
        if setup.changes and (times_s := search.times_s(setup, everything))
    ]
    notices = [*_failures(search), *_numeric_effects(search, setups)]
    best, confirmed = None, search.confirmation() if search.best.changes else None
    has_failed = any(trial.setup == search.best and trial.failure for trial in everything)
    if confirmed and confirmed[1][0] > WORTHWHILE and not has_failed:
        best = Best(search.best.text, *confirmed, program.shell_line(search.best))
        baseline_s = search.times_s(BASELINE, search.fresh)
        notices = [*_remarks(search), *notices]
    elif search.best.changes:
        notices.append(_unconfirmed(search, has_failed))
    notices += _disturbance(search, search.best if best else BASELINE)
    if untried := [own for own in search.untried if own.on(BASELINE).changes]:
        notices.append(Notice("untried", f"The time ended before these were tried: {listed(untried)}."))
    elif search.is_cut_short:
        text = "The budget ended the search before all close calls and combinations were tried."
        notices.append(Notice("search-cut-short", text, "info"))
    gains.sort(key=lambda gain: -gain.speedup)
    return Outcome(typical(baseline_s) if baseline_s else None, best, gains, notices)


def listed(candidates: Sequence[Candidate]) -> str:
    return "; ".join(dict.fromkeys(own.on(BASELINE).text for own in candidates))


def _remarks(search: Search) -> Iterator[Notice]:
    for change in search.best.changes:
        if change.edit:
            yield Notice("edit", change.edit, "info")
    for change in search.best.changes:
        if change.caveat:
            yield Notice("side-effect", change.caveat, "info")
    if search.best.compiles:
        time_s = max(trial.compile_s for trial in search.trials)
        text = f"Compiling took up to {quantity(time_s, 's')} a start, which the speed-up leaves out."
        yield Notice("compile-time", text, "info")


def _unconfirmed(search: Search, has_failed: bool) -> Notice:
    found = search.confirmation()
    has_baseline_failed = any(trial.failure for trial in search.fresh if trial.setup == BASELINE)
    if has_failed:
        reason = "it does not work every time"
    elif found is None and has_baseline_failed:
        reason = "the program as it is did not work every time, so there were too few trials to confirm it"
    elif found is None:
        reason = "there was no time to confirm it"
    else:
        gain, (low, high) = found
        reason = f"fresh trials did not confirm it: {gain:.2f} times as fast, from {low:.2f} to {high:.2f}"
    remedy = " A larger --budget or a quieter machine would settle it." * (
        not has_failed and (found is None or found[0] > WORTHWHILE)
    )
    return Notice("unconfirmed", f"{search.best.text} looked fastest, but {reason}.{remedy}")


def _failures(search: Search) -> Iterator[Notice]:
    failed = {trial.setup: trial.failure for trial in (*search.trials, *search.fresh) if trial.failure}
    for setup, failure in failed.items():
        yield Notice("trial-failed", f"With {setup.text}, the program {failure.rstrip('.')}.")


def _numeric_effects(search: Search, setups: Sequence[Setup]) -> Iterator[Notice]:
    for setup in setups:
        if not (setup.is_numeric and search.times_s(setup)):
            continue
        effect = loss_effect(setup, [*search.trials, *search.fresh])
        if effect is None:
            text = "its effect on the results is not known, since no scalar loss was given to `backward`."
            yield Notice("loss-unknown", f"{setup.text}: {text}")
            continue
        spread = (
            ""
            if effect.baseline_apart is None
            else f" Two baselines are {_pct(effect.baseline_apart)} apart."
        )
        yield Notice(
            "loss-effect",
            f"{setup.text}: the loss is {_pct(effect.apart)} apart on average over {counted(effect.passes, 'step')}, "
            f"and ends {_pct(abs(effect.at_end))} {'lower' if effect.at_end < 0 else 'higher'}.{spread}",
            "info",
        )


def _pct(share: float) -> str:
    return quantity(100 * share, "%")


def _disturbance(search: Search, offered: Setup) -> Iterator[Notice]:
    known = [trial.other_cores for trial in (*search.trials, *search.fresh) if trial.other_cores is not None]
    if busy := [cores for cores in known if cores > _BUSY_CORES]:
        yield Notice(
            "busy-machine",
            f"Other programs kept {sum(busy) / len(busy):.1f} CPUs busy in {len(busy)} of {len(known)} trials. "
            "The best threads, waiting and workers depend on that, so tune under the load that training will have.",
        )
    elif known and any(change.shares_cores for change in offered.changes):
        text = "The machine was quiet. Beside other busy programs, other threads, waiting or workers may be best."
        yield Notice("quiet-machine", text, "info")

"""A whole tuning: the profile, the candidates, the search and its outcome."""

import math
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tb_itt._for_viewer import folder_obstacle, run_folder
from tb_itt_plugin.model.notices import InputError, Notice
from tb_itt_plugin.model.text.quantities import counted
from tb_itt_plugin.tune.candidates import candidates_for
from tb_itt_plugin.tune.changes import BASELINE, Candidate, Program, Setup
from tb_itt_plugin.tune.evidence import Evidence
from tb_itt_plugin.tune.outcome import Outcome, listed, outcome_of
from tb_itt_plugin.tune.search import Search
from tb_itt_plugin.tune.timing import LEAST_STEPS
from tb_itt_plugin.tune.trials import Trials

INTERRUPTED = Notice("interrupted", "The tuning was interrupted. This is what was known by then.")


def tune(
    command: Sequence[str],
    output: Path | None,
    steps: int | None,
    budget_s: float,
    allow_numeric: bool,
    tell: Callable[[str], None],
) -> Outcome:
    """`tell` gets the progress, line by line. The trials are kept as runs in `output`, if that is given."""
    if steps is not None and steps < LEAST_STEPS:
        raise InputError(
            f"--steps must be at least {LEAST_STEPS}, since the first are warm-up, and is {steps}."
        )
    if not 0 < budget_s < math.inf:
        raise InputError(f"--budget must be a number of seconds above 0, and is {budget_s:g}.")
    if output and (obstacle := folder_obstacle(run_folder(output))):
        raise InputError(obstacle)
    if os.name != "posix":
        raise InputError("tb-itt tune needs Linux or another Unix.")
    tell(
        f"The program will be started many times, for up to {budget_s:g} s in all, and stopped after a few steps. "
        "Whatever it writes, such as checkpoints and logs, it may write each time. Ctrl-C reports what is known."
    )
    program = Program.of(command)
    with ExitStack() as stack:
        stack.enter_context(_ending_as_ctrl_c())
        folder = output or stack.enter_context(
            tempfile.TemporaryDirectory(prefix="tb-itt-", ignore_cleanup_errors=True)
        )
        trials = Trials(program, run_folder(folder), budget_s, allow_numeric, tell)
        trials.profile(steps)

        def propose(base: Setup) -> list[Candidate]:
            proposed = candidates_for(trials.evidence[base])
            return [own for own in proposed if allow_numeric or not own.on(BASELINE).is_numeric]

        search = Search(trials, propose)
        tell(
            f"{counted(len(search.untried), 'candidate')} to begin with, in trials of {trials.steps:,} steps."
        )
        evidence = trials.evidence[BASELINE]
        withheld = [own for own in candidates_for(evidence) if own not in search.untried]
        notices = list(_left_out(evidence, withheld))
        try:
            search.run()
        except KeyboardInterrupt:
            notices.append(INTERRUPTED)
    outcome = outcome_of(search, program)
    outcome.notices += notices
    return outcome


def _left_out(evidence: Evidence, withheld: Sequence[Candidate]) -> Iterator[Notice]:
    if withheld:
        text = f"These change the arithmetic, and are tried only with --allow-numeric: {listed(withheld)}."
        yield Notice("numeric-not-tried", text, "info")
    if lines := dict.fromkeys(loader.line for loader in evidence.notes.loaders if loader.is_left_alone):
        text = (
            f"The workers of the DataLoader at {' and '.join(lines)} were left as they are. Its dataset is an "
            "IterableDataset, or holds an open file, an iterator or a generator of random numbers. Workers would "
            "repeat or mix up its data, unless each takes its own part by `get_worker_info`."
        )
        yield Notice("iterable-dataset", text, "info")


@contextmanager
def _ending_as_ctrl_c() -> Iterator[None]:
    """A trial has a session of its own, so it would outlive us. Under `nohup`, a hang-up stays ignored."""
    ending = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    numbers = [own for own in ending if signal.getsignal(own) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)

"""What a comparison finds. `before` is of the first selection, `after` of the second."""

from dataclasses import dataclass, field
from typing import Literal

from tb_itt_plugin.analysis.tables.rows import Span
from tb_itt_plugin.model.notices import Notice

Verdict = Literal["slower", "faster", "unchanged", "inconclusive"]
# Plain text and names by turns, so that each output can mark names in its own way.
Phrase = list[str]


def plain(phrase: Phrase) -> str:
    return "".join(phrase)


@dataclass(frozen=True)
class Difference:
    label: str
    before: float | str | None
    after: float | str | None
    unit: str = "text"
    help: str = ""


@dataclass(frozen=True)
class StepPair:
    before: Span
    after: Span
    before_rank: int
    after_rank: int


@dataclass
class Cause:
    """One bar of the waterfall. Times are per step or, where there are no steps, totals."""

    id: str
    # The last two are not changes of the code, and have no name.
    kind: Literal["code", "machine", "rest"]
    delta_s: float
    subject: Phrase
    remark: Phrase = field(default_factory=list)  # Goes on from the subject: ", which is new".
    phase: str | None = None
    module: str | None = None
    name: str | None = None
    role: str | None = None
    first_epoch: int | None = None
    starts_late: bool = False
    before_s: float | None = None
    after_s: float | None = None
    interval_s: tuple[float, float] | None = None
    exact: list[Difference] = field(default_factory=list)
    timings: list[Difference] = field(default_factory=list)
    steps: StepPair | None = None


@dataclass(frozen=True)
class PhaseChange:
    phase: str | None  # None is the time between steps, and its steps are epochs.
    before_s: float
    after_s: float
    before_steps: int
    after_steps: int
    weight: float  # How many of its steps there are to one step of the comparison.


@dataclass
class Comparison:
    verdict: Verdict
    unit: str | None  # The phase whose step the figures are for; None for totals.
    before_s: float | None
    after_s: float | None
    total_delta_s: float | None
    causes: list[Cause]
    notices: list[Notice]
    interval_s: tuple[float, float] | None = None
    phases: list[PhaseChange] = field(default_factory=list)
    steps: StepPair | None = None
    before_name: str = ""
    after_name: str = ""
    headline: Phrase = field(default_factory=list)
    setup: list[Difference] = field(default_factory=list)
    hardware: list[Difference] = field(default_factory=list)
    # By op, whether or not its time changed.
    exact: list["ExactChange"] = field(default_factory=list)

    @property
    def delta_s(self) -> float | None:
        return None if self.before_s is None or self.after_s is None else self.after_s - self.before_s

    @property
    def delta_pct(self) -> float | None:
        return 100 * self.delta_s / self.before_s if self.delta_s is not None and self.before_s else None

    @property
    def sentence(self) -> str:
        return plain(self.headline)

    def is_slower_by(self, limit_pct: float) -> bool:
        """The machine's share does not count."""
        code_s = sum(cause.delta_s for cause in self.causes if cause.kind != "machine")
        return self.verdict == "slower" and 100 * code_s > limit_pct * (self.before_s or 0)


@dataclass(frozen=True)
class ExactChange:
    phase: str | None
    subject: Phrase
    differences: list[Difference]

"""What a comparison finds. `before` is of the first selection, `after` of the second."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from tb_itt_plugin.model.labels import Role
from tb_itt_plugin.model.metrics.metric import Unit
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.spans import Span

MOST_EXACT_CHANGES = 200

Verdict = Literal["slower", "faster", "unchanged", "inconclusive"]
# What `tb-itt diff` calls a cause's kind. "own_code" is time outside any op that no function explains.
Category = Literal[
    "op",
    "own_code",
    "part",
    "python",
    "garbage_collection",
    "data_wait",
    "between_steps",
    "other_ranks",
    "input_size",
    "batch_size",
    "model_size",
    "setting",
    "dtype",
    "denormals",
    "phase",
    "spread",
    "compile",
    "gil",
    "threads",
    "recorder",
]
# Plain text and names by turns, so that each output can mark names in its own way.
RichText = list[str]


def plain(rich: RichText) -> str:
    return "".join(rich)


def cause_id(identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Difference:
    label: str
    before: float | str | None
    after: float | str | None
    unit: Unit = "text"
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
    """Stays the same while the runs grow."""
    kind: Literal["code", "machine", "rest"]  # Only a change of the code has a name.
    delta_s: float
    subject: RichText
    remark: RichText = field(default_factory=list)  # Goes on from the subject: ", which is new".
    brief: RichText = field(
        default_factory=list, kw_only=True
    )  # In the headline, where the remark is too long.
    text: RichText = field(default_factory=list)
    """Subject, phase, remark and epochs, as plain text and names by turns."""
    category: Category | None = None
    """Null unless it is a change of the code."""
    phase: str | None = None
    """Null for what an epoch spends besides its iterations, and for totals."""
    module: str | None = None
    name: str | None = None
    role: Role | None = None
    part_name: str | None = None
    """For a Python function, the name of the cause that it explains."""
    source: str | None = None
    """Such as data.py:41."""
    first_epoch: int | None = None
    last_epoch: int | None = None
    starts_late: bool = False  # Whether that is after the first epoch compared.
    ends_early: bool = False
    is_plural: bool = False  # Whether its subject is.
    share: float = 1
    """Of the second selection's steps, those in its epochs. `delta_s` is spread over all."""
    in_epochs_s: tuple[float, float] | None = None
    """Each side's whole iteration in its epochs. Null if those are all."""
    before_s: float | None = None
    after_s: float | None = None
    interval_s: tuple[float, float] | None = None
    exact: list[Difference] = field(default_factory=list)
    timings: list[Difference] = field(default_factory=list)
    steps: StepPair | None = None
    """Steps that show it."""


@dataclass(frozen=True)
class ExactChange:
    phase: str | None
    subject: RichText
    differences: list[Difference]


@dataclass(frozen=True)
class PhaseChange:
    phase: str | None
    """Null is what an epoch spends besides its iterations, and its steps are epochs."""
    before_s: float
    after_s: float
    before_steps: int
    after_steps: int
    weight: float
    """How many of its steps there are to one step of the comparison."""


@dataclass(frozen=True)
class Standing:
    """Of one step among the others."""

    others: int
    quicker: int  # How many of them.
    slower: int
    quickest_s: float
    slowest_s: float
    is_first: bool = False  # Whether the step is the first selection.


@dataclass
class Comparison:
    verdict: Verdict
    unit: str | None
    """The phase whose step the figures are for; null for totals."""
    before_s: float | None
    after_s: float | None
    total_delta_s: float | None
    causes: list[Cause]
    """They add up to `delta_s`."""
    notices: list[Notice]
    interval_s: tuple[float, float] | None = None
    phases: list[PhaseChange] = field(default_factory=list)
    steps: StepPair | None = None
    standing: Standing | None = None
    """Null unless a side is one step. The other side's figures are then medians."""
    before_name: str = ""
    after_name: str = ""
    headline: RichText = field(default_factory=list)
    samples_per_s: tuple[float | None, float | None] = (None, None)
    setup: list[Difference] = field(default_factory=list)
    hardware: list[Difference] = field(default_factory=list)
    exact: list[ExactChange] = field(default_factory=list)  # By op, whether or not its time changed.
    peak_rss_bytes: tuple[int | None, int | None] = (None, None)
    memory_text: str | None = None
    """Null unless the peak has changed markedly."""
    programs_s: float | None = None
    """The change that is surely the program's doing. Null without steps to judge noise by."""
    doubt: str = ""
    """Why it is inconclusive."""
    delta_s: float | None = field(init=False, default=None)
    delta_pct: float | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if self.before_s is not None and self.after_s is not None:
            self.delta_s = self.after_s - self.before_s
            self.delta_pct = 100 * self.delta_s / self.before_s if self.before_s else None

    @property
    def sentence(self) -> str:
        return plain(self.headline)

    @property
    def memory_change_pct(self) -> float | None:
        old, new = self.peak_rss_bytes
        return 100 * (new / old - 1) if old and new else None

    def is_slower_by(self, limit_pct: float) -> bool:
        """The machine's share does not count."""
        own_s = self.programs_s
        if own_s is None:
            own_s = sum(cause.delta_s for cause in self.causes if cause.kind != "machine")
        return self.verdict == "slower" and 100 * own_s > limit_pct * (self.before_s or 0)

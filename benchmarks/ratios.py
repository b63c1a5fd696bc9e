"""A figure beside its reference, and whether their ratio meets a target."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tb_itt_plugin.model.text.quantities import quantity


@dataclass(frozen=True)
class Ratio:
    """Each pair was measured side by side. The ratio is the median of the pairs' ratios."""

    what: str
    unit: str
    pairs: Sequence[tuple[float, float]]
    at_most: float | None = None
    at_least: float | None = None

    @property
    def each(self) -> list[float]:
        return [figure / reference for figure, reference in self.pairs]

    @property
    def missed(self) -> bool:
        median = statistics.median(self.each)
        too_high = self.at_most is not None and median > self.at_most
        return too_high or (self.at_least is not None and median < self.at_least)

    def cells(self) -> list[str]:
        figures = [quantity(statistics.median(side), self.unit) for side in zip(*self.pairs, strict=True)]
        ratio = f"{statistics.median(self.each):#.{4 if len(self.pairs) > 100 else 3}g}".rstrip(".")
        if len(self.pairs) > 1:
            # With many pairs the extremes say more about the machine than about the program.
            low, *_, high = statistics.quantiles(self.each) if len(self.pairs) > 8 else sorted(self.each)
            ratio += f" ({low:.3g} to {high:.3g})"
        target = f"≤ {self.at_most:g}" if self.at_most else f"≥ {self.at_least:g}" if self.at_least else ""
        return [self.what, *figures, ratio, f"{target}, **missed**" if self.missed else target]


def print_markdown(ratios: Iterable[Ratio]) -> None:
    print("| What | First | Second | Ratio | Target |\n|---|--:|--:|--:|---|")
    for ratio in ratios:
        print(f"| {' | '.join(ratio.cells())} |", flush=True)

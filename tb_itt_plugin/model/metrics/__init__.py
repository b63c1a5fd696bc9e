"""Each metric's label, unit and meaning."""

from tb_itt_plugin.model.metrics.catalogue import (
    FASTEST_CLOCK_GHZ,
    METRICS,
    OPERATION_KEYS,
    STEP_READINGS,
    TOP_DOWN_KEYS,
    WIDTH_KEYS,
    with_ratios,
)
from tb_itt_plugin.model.metrics.descriptions import describe
from tb_itt_plugin.model.metrics.events import metrics_from_events
from tb_itt_plugin.model.metrics.metric import Column, MetricSource, Ratio, Section, Unit

__all__ = [
    "FASTEST_CLOCK_GHZ",
    "METRICS",
    "OPERATION_KEYS",
    "STEP_READINGS",
    "TOP_DOWN_KEYS",
    "WIDTH_KEYS",
    "Column",
    "MetricSource",
    "Ratio",
    "Section",
    "Unit",
    "describe",
    "metrics_from_events",
    "with_ratios",
]

"""The peak of tensor memory as a table."""

from tb_itt_plugin.analysis.memory.resident import peak_rss_bytes
from tb_itt_plugin.analysis.memory.tensors import tensor_peak
from tb_itt_plugin.analysis.tables.rows import Row, Table
from tb_itt_plugin.model.metrics.metric import Column
from tb_itt_plugin.model.notices import Notice
from tb_itt_plugin.model.text.quantities import quantity
from tb_itt_plugin.runs.selection import Selection

_COLUMNS = [
    Column("size_bytes", "At the peak", "bytes", "The size of the storages that were alive.", "framework"),
    Column("share_pct", "Share", "%", "Of all tensor memory at the peak.", "framework"),
    Column("storages", "Storages", "count", "How many separate blocks of memory these are.", "framework"),
    Column("module", "Module", "text", "The module that made them.", "framework"),
    Column("source", "Source", "text", "The line of the program that made them.", "framework"),
]
_PEAK_RSS = Column("peak_rss_bytes", "Peak resident memory", "bytes", "With workers and ranks.", "clocks")
_PEAK = Column("peak_tensor_bytes", "Peak tensor memory", "bytes", "In a described step.", "framework")
_NO_ROWS = (
    "No step here has its tensor memory. That takes a capture of this version of tb-itt, and a described step: "
    "they are among the first of each phase, unless --no-describe or describe=False was given."
)


def tensor_table(selection: Selection) -> Table:
    """A row's domain is its kind."""
    peak = tensor_peak(selection)
    summary: dict[str, float | str | None] = {
        _PEAK.key: peak.size_bytes if peak else None,
        _PEAK_RSS.key: peak_rss_bytes(selection),
    }
    table = Table(
        [], summary=summary, summary_columns=[own for own in (_PEAK, _PEAK_RSS) if summary[own.key]]
    )
    if peak is None:
        table.notices.append(Notice("no-rows", _NO_ROWS, "info"))
        return table
    for part in peak.parts:
        values = (
            part.size_bytes,
            100 * part.size_bytes / peak.size_bytes,
            part.storages,
            part.module,
            part.source,
        )
        table.rows.append(Row(part.name, part.kind))
        table.rows[-1].metrics = {column.key: value for column, value in zip(_COLUMNS, values, strict=True)}
    table.columns = _COLUMNS
    step, places = (
        peak.step,
        [f"{word} {own}" for word, own in (("in", peak.op), ("in module", peak.module)) if own],
    )
    moment = f"{quantity((peak.time_ns - step.start_ns) / 1e9, 's')} into {step.phase} step {step.number}"
    moment += f" of rank {step.rank}" if len(selection.run.ranks) > 1 else ""
    text = f"Tensors peak at {quantity(peak.size_bytes, 'bytes')}, {', '.join([moment, *places])}."
    table.notices.append(Notice("tensor-peak", text, "info"))
    return table

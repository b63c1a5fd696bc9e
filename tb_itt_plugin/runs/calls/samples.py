"""CPU time, kinds of instruction and hardware events, added up from samples."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tb_itt_plugin.model.arrays.columns import Array, Columns, Groups, concatenate, length, numbered, take
from tb_itt_plugin.model.recording import CPU_NS, Floats, Ids, Ints, Mask
from tb_itt_plugin.model.sites import SiteKind
from tb_itt_plugin.runs.calls.groupings import RowKey, grouped_calls, row_keys, rows_around
from tb_itt_plugin.runs.lookups import has_role, lineage, threads
from tb_itt_plugin.runs.run import Run
from tb_itt_plugin.runs.selection import Selection
from tb_itt_plugin.store.remembering import RESULTS, ROWS, TABLES

# The columns of a matrix of sums. They are followed by each kind of instruction, and each event's weight and count.
_SPIN, _KERNEL, _UNDECODED, _UNSEEN, _INTERPRETER, _POOL, _DECODED = range(7)


@dataclass
class SampleTotals:
    # By event, of which CPU_NS is one.
    weights: dict[str, float] = field(default_factory=dict)
    samples: dict[str, int] = field(default_factory=dict)
    spin_ns: float = 0
    kernel_ns: float = 0
    # By width and operation, outside spinning.
    decoded_ns: dict[tuple[str, str], float] = field(default_factory=dict)
    undecoded_ns: float = 0
    interpreter_ns: float = 0
    # Outside spinning, on other threads than the one that made the call.
    pool_ns: float = 0

    @property
    def useful_ns(self) -> float:
        return self.weights.get(CPU_NS, 0) - self.spin_ns


class _Sites:
    """Adds samples up by their sites. A step's samples have none, and are given the last two, of which one spins."""

    def __init__(self, run: Run) -> None:
        sites = run.database.table("sites")
        kinds = np.append(sites["site_kind"], np.array([SiteKind.UNSEEN, SiteKind.SPIN], object))
        pairs = [
            (width, own or "") if width else None
            for width, own in zip(sites["width"], sites["operation"], strict=True)
        ]
        instructions, places = numbered([*pairs, None, None])
        self._instructions: list[tuple[str, str]] = instructions[:-1]
        self._columns = np.select(
            [
                kinds == SiteKind.SPIN,
                kinds == SiteKind.KERNEL,
                places < len(self._instructions),
                kinds == SiteKind.UNSEEN,
            ],
            [_SPIN, _KERNEL, _DECODED + places, _UNSEEN],
            _UNDECODED,
        )
        self._is_interpreter = kinds == SiteKind.INTERPRETER
        words, self._cpu = run.database.words, run.database.code(CPU_NS)
        codes = {*np.unique(run.database.table("run_samples")["event"]).tolist(), self._cpu}
        # In a fixed order, which becomes that of the events' columns.
        self._events = sorted(str(words[code]) for code in codes)
        self._event_columns = np.zeros(max(codes) + 1, np.int64)
        self._first_event = _DECODED + len(self._instructions)
        for place, event in enumerate(self._events):
            self._event_columns[words.index(event)] = self._first_event + 2 * place

    def sums(self, samples: Columns, keys: Ints | Ids) -> tuple[Ints, Floats]:
        """The different keys, and a row of sums for each."""
        distinct, rows = np.unique(keys, return_inverse=True)
        width, weight = self._first_event + 2 * len(self._events), samples["weight"]
        rows, columns = rows * width, self._columns[samples["site"]]
        events, cpu_ns = self._event_columns[samples["event"]], weight * (samples["event"] == self._cpu)
        parts = (
            (events, weight),
            (events + 1, samples["samples"]),
            (columns, cpu_ns),
            (_INTERPRETER, cpu_ns * self._is_interpreter[samples["site"]]),
            (_POOL, cpu_ns * ((samples["track"] != samples["host"]) & (columns != _SPIN))),
        )
        sums = np.zeros(len(distinct) * width)
        for places, values in parts:
            sums += np.bincount(rows + places, values, len(sums))
        return distinct.astype(np.int64), sums.reshape(-1, width)

    def cpu_ns(self, sums: Floats) -> Floats:
        return sums[:, self._event_columns[self._cpu]]

    def totals(self, sums: Floats) -> list[SampleTotals]:
        first = self._first_event
        weights, counts = sums[:, first::2], sums[:, first + 1 :: 2]
        is_seen, decoded = (weights != 0) | (counts != 0), sums[:, _DECODED:first]
        return list(
            map(
                SampleTotals,
                _by_key(self._events, weights, is_seen),
                _by_key(self._events, counts.astype(np.int64), is_seen),
                *sums[:, [_SPIN, _KERNEL]].T.tolist(),
                _by_key(self._instructions, decoded, decoded != 0),
                *sums[:, [_UNDECODED, _INTERPRETER, _POOL]].T.tolist(),
            )
        )

    def totals_by(self, samples: Columns, keys: Ints | Ids) -> dict[int, SampleTotals]:
        distinct, sums = self.sums(samples, keys)
        return dict(zip(distinct.tolist(), self.totals(sums), strict=True))


def _by_key(keys: list[Any], values: Array, is_seen: Mask) -> list[dict[Any, Any]]:
    """Takes a column for each key."""
    found: list[dict[Any, Any]] = [{} for _ in range(len(values))]
    for row, place, value in zip(
        *(own.tolist() for own in (*np.nonzero(is_seen), values[is_seen])), strict=True
    ):
        found[row][keys[place]] = value
    return found


@TABLES
def _sites(run: Run) -> _Sites:
    return _Sites(run)


@ROWS
def _selected(selection: Selection) -> Columns:
    return selection.rollup("sample_calls")


@RESULTS
def sample_totals(selection: Selection) -> SampleTotals:
    """Of the training processes, without their workers."""
    if not length(samples := _selected(selection)):
        return SampleTotals()
    in_worker = threads(selection.run)["in_loader_worker"][samples["track"]]
    return _sites(selection.run).totals_by(samples, in_worker.astype(np.int64)).get(0, SampleTotals())


def sampled_calls(selection: Selection, by: str) -> dict[RowKey, SampleTotals]:
    """A task's samples include those of the tasks inside it, once each."""
    if not length(samples := _selected(selection)):
        return {}
    run, sites, keys = selection.run, _sites(selection.run), row_keys(selection.run, by)
    if by == "thread":
        rows, sums = sites.sums(samples, keys.places[samples["track"]])
        return dict(zip(keys.at(rows), sites.totals(sums), strict=True))
    nodes, sums = _sums_by_node(selection)
    places, rows = rows_around(run, by, nodes, but=has_role(run, "epoch"))
    sums = sums[places]
    if by == "task":
        # Call paths do not tell epochs apart.
        epochs, own_sums = _sums_by_epoch(selection)
        labels = run.database.table("labels")
        own = np.flatnonzero(labels["role"] == "epoch")
        place_of = {epoch: place for place, epoch in enumerate(epochs.tolist())}
        pairs = set(zip(keys.places[own].tolist(), labels["number"][own].tolist(), strict=True))
        found = np.array([(row, place_of[epoch]) for row, epoch in pairs if epoch in place_of], int).reshape(
            -1, 2
        )
        rows, sums = np.append(rows, found[:, 0]), np.concatenate((sums, own_sums[found[:, 1]]))
    groups = Groups(rows)
    return dict(zip(keys.at(rows[groups.rows]), sites.totals(groups.sum(sums)), strict=True))


@ROWS
def _sums_by_node(selection: Selection) -> tuple[Ints, Floats]:
    samples = _selected(selection)
    # Under TensorFlow, a pool's threads run primitives that are not inside the step's task.
    own = take(samples, (samples["own_node"] >= 0) & ~threads(selection.run)["echoes"][samples["track"]])
    return _sites(selection.run).sums(
        concatenate([samples, own]), np.append(samples["node"], own["own_node"])
    )


def _sums_by_epoch(selection: Selection) -> tuple[Ints, Floats]:
    """Of the training processes."""
    run, epochs = selection.run, selection.run.periods["epoch"]
    samples = selection.rollup(
        "sample_calls", True, period=np.isfinite(epochs), track=~threads(run)["in_loader_worker"]
    )
    return _sites(run).sums(samples, epochs[samples["period"]].astype(np.int64))


def sampled_wall_s(selection: Selection, by: str) -> dict[RowKey, dict[int, float]]:
    """Each row's time by rank, in the processes that were sampled."""
    calls, own = grouped_calls(selection, by).calls, threads(selection.run)
    counts = (own["is_sampled"] & (own["kind"] == "thread"))[calls["track"]] & calls["outermost"]
    rows, ranks = calls["row"][counts], own["rank"][calls["track"][counts]]
    groups, walls_s = Groups(rows, ranks), defaultdict[RowKey, dict[int, float]](dict)
    keys, times_s = (
        row_keys(selection.run, by).at(rows[groups.rows]),
        groups.sum(calls["total_ns"][counts]) / 1e9,
    )
    for key, rank, wall_s in zip(keys, ranks[groups.rows].tolist(), times_s.tolist(), strict=True):
        walls_s[key][rank] = wall_s
    return walls_s


@TABLES
def _functions(run: Run) -> tuple[list[RowKey], Ints]:
    """Each with its library, in order, and each site's place among them."""
    sites = run.database.table("sites")
    return numbered([RowKey(*own, "") for own in zip(sites["function"], sites["library"], strict=True)])


@TABLES
def _names(run: Run, table: str, column: str) -> tuple[list[str], Ints]:
    return numbered(run.database.table(table)[column].tolist())


def sampled_functions(
    selection: Selection, task: str | None = None, most: int | None = None
) -> dict[RowKey, SampleTotals]:
    """Of everything, or inside the tasks of one name. Those with less CPU time than the `most` hottest are left out."""
    run, samples = selection.run, _selected(selection)
    if task is not None:
        nodes = np.union1d(samples["node"], samples["own_node"])
        places, around = lineage(run, nodes)
        inside = nodes[places[(run.paths["name"] == task)[around]]]
        samples = take(samples, np.isin(samples["node"], inside) | np.isin(samples["own_node"], inside))
    (keys, places), sites = _functions(run), _sites(run)
    rows, sums = sites.sums(samples, places[samples["site"]])
    if most and len(rows) > most:
        cpu_ns = sites.cpu_ns(sums)
        rows, sums = (own[cpu_ns >= np.sort(cpu_ns)[-most]] for own in (rows, sums))
    return dict(zip([keys[row] for row in rows.tolist()], sites.totals(sums), strict=True))


def hottest_functions(selection: Selection, by: str) -> dict[RowKey, str]:
    """For each row, the function that most of its CPU time outside spinning and the kernel is in."""
    run, samples = selection.run, _selected(selection)
    kinds, (names, name_of) = run.database.table("sites")["site_kind"], _names(run, "sites", "function")
    is_work = ((kinds != SiteKind.SPIN) & (kinds != SiteKind.KERNEL))[samples["site"]]
    own = np.flatnonzero(is_work & (samples["event"] == run.database.code(CPU_NS)))
    pairs = Groups(samples["node"][own], name_of[samples["site"][own]])
    places, rows = rows_around(run, by, samples["node"][own[pairs.rows]])
    functions, weights = name_of[samples["site"][own[pairs.rows]]], pairs.sum(samples["weight"][own])
    rows, hottest = _heaviest(rows, functions[places], weights[places])
    return {key: names[own] for key, own in zip(row_keys(run, by).at(rows), hottest.tolist(), strict=True)}


def main_callers(selection: Selection) -> dict[tuple[str, str], str]:
    """For each function and library, the innermost task that most of its CPU time is in."""
    run, samples = selection.run, _selected(selection)
    samples = take(samples, (samples["event"] == run.database.code(CPU_NS)) & (samples["node"] >= 0))
    (keys, places), (names, name_of) = _functions(run), _names(run, "labels", "name")
    found = _heaviest(
        places[samples["site"]], name_of[run.paths["label"][samples["node"]]], samples["weight"]
    )
    return {keys[own][:2]: names[name] for own, name in zip(*(each.tolist() for each in found), strict=True)}


def _heaviest(keys: Ints, values: Ints, weights: Floats) -> tuple[Ints, Ints]:
    """The different keys, and for each the value with most weight, or the greatest of several."""
    pairs = Groups(keys, values)
    keys, values = keys[pairs.rows], values[pairs.rows]
    rows = Groups(keys).argmax(pairs.sum(weights), values)
    return keys[rows], values[rows]


def sampled_steps(selection: Selection) -> dict[int, SampleTotals]:
    samples = selection.run.database.table("sample_steps")
    samples = take(samples, np.isin(samples["step"], selection.steps("step")["step"]))
    no_thread = np.zeros(length(samples), np.int32)
    samples |= {"site": samples["spin"] - 2, "track": no_thread, "host": no_thread}
    return _sites(selection.run).totals_by(samples, samples["step"])


def sampled_epochs(selection: Selection) -> dict[int, SampleTotals]:
    epochs, sums = _sums_by_epoch(selection)
    return dict(zip(epochs.tolist(), _sites(selection.run).totals(sums), strict=True))

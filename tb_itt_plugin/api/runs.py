"""Queries about a run as a whole, and its tables."""

from dataclasses import dataclass
from typing import TypedDict

from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.advice.profile import Finding
from tb_itt_plugin.analysis.python.flame import PythonFlame, python_flame
from tb_itt_plugin.analysis.steps.trends import PhaseTrends, trends
from tb_itt_plugin.analysis.summary.setup import SettingGroup, setup_groups
from tb_itt_plugin.analysis.tables import table as tables
from tb_itt_plugin.analysis.tables.rows import Grouping, Row, Table, TreeNode
from tb_itt_plugin.analysis.tables.tree import call_tree
from tb_itt_plugin.analysis.timeline.slice_details import LabelledText
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.model.notices import Notice

_HOTTEST = 10


@dataclass
class LaunchInfo:
    launch: int
    start_unix_s: float | None
    epochs: list[int]
    formats: list[str]
    id: str
    """Stands for it wherever its number does, and stays the same when other launches come and go."""


@dataclass
class RunInfo:
    name: str
    version: str
    """Changes when the data does; every other answer about the run is then out of date."""
    growing: bool
    launch: int
    launch_id: str
    """None of those in `launches` if this is a launch as it was before it was resumed."""
    launches: list[LaunchInfo]
    epochs: list[int]
    phases: list[str]
    ranks: list[int]
    duration_ns: int
    has_timeline: bool
    has_steps: bool
    groupings: list[Grouping]
    """The values of `by` that give rows."""
    setup: list[LabelledText]
    notices: list[Notice]


class Tree(TypedDict):
    nodes: list[TreeNode]


class Advice(TypedDict):
    findings: list[Finding]


class Functions(TypedDict):
    rows: list[Row]


class Setup(TypedDict):
    groups: list[SettingGroup]


class Trends(TypedDict):
    phases: list[PhaseTrends]


def run(request: Request) -> RunInfo:
    folder = request.folder()
    opened = folder.run(request.launch())
    launches = [
        LaunchInfo(
            number,
            None if own.start_unix_ns is None else own.start_unix_ns / 1e9,
            own.epochs,
            sorted({info.format for info in own.infos}),
            own.id,
        )
        for number, own in enumerate(opened.launches)
    ]
    return RunInfo(
        name=opened.name,
        version=folder.version,
        growing=any(info.growing for info in opened.shown.infos),
        launch=opened.launch,
        launch_id=opened.shown.id,
        launches=launches,
        epochs=opened.epochs,
        phases=opened.phases,
        ranks=opened.ranks,
        duration_ns=opened.duration_ns,
        has_timeline=any(info.has_timeline for info in opened.shown.infos),
        has_steps=bool(opened.phases),
        groupings=tables.groupings(opened),
        setup=[LabelledText(*fact) for fact in (opened.setup | opened.private).items()],
        notices=opened.notices,
    )


def table(request: Request) -> Table:
    return tables.table(request.selection(), request.parameters.get("by", "task"))


def tree(request: Request) -> Tree:
    return {"nodes": call_tree(request.selection())}


def stack_tree(request: Request) -> PythonFlame:
    return python_flame(request.selection(), folded=request.parameters.get("libraries") != "open")


def functions(request: Request) -> Functions:
    """The hottest, in the tasks of one name or in all."""
    return {"rows": tables.function_rows(request.selection(), request.parameters.get("task"), _HOTTEST)}


def findings(request: Request) -> Advice:
    return {"findings": advice(request.selection())}


def settings(request: Request) -> Setup:
    return {"groups": setup_groups(request.selection())}


def by_epoch(request: Request) -> Trends:
    return {"phases": trends(request.selection())}

"""Queries about a run as a whole, and its tables."""

from typing import Any, TypedDict

from tb_itt_plugin.analysis.advice import advice
from tb_itt_plugin.analysis.advice.profile import Finding
from tb_itt_plugin.analysis.steps import overview as step_times
from tb_itt_plugin.analysis.steps.ranks import Balance, rank_balance
from tb_itt_plugin.analysis.steps.trends import trends
from tb_itt_plugin.analysis.tables import table as tables
from tb_itt_plugin.analysis.tables.rows import Table
from tb_itt_plugin.analysis.tables.tree import call_tree
from tb_itt_plugin.api.request import Request
from tb_itt_plugin.runs.launches import Launch


def run(request: Request) -> dict[str, Any]:
    folder = request.folder()
    opened = folder.run(request.optional_integer("launch"))
    infos = opened.shown.infos
    return {
        "name": opened.name,
        "version": folder.version,
        "growing": folder.growing,
        "launch": opened.launch,
        "launches": [_launch(number, launch) for number, launch in enumerate(opened.launches)],
        "epochs": opened.epochs,
        "phases": opened.phases,
        "ranks": opened.ranks,
        "duration_ns": opened.duration_ns,
        "has_timeline": any(info.has_timeline for info in infos),
        "has_steps": bool(opened.phases),
        "groupings": tables.groupings(opened),
        "setup": [
            {"label": label, "value": value} for label, value in (opened.setup | opened.private).items()
        ],
        "notices": opened.notices,
    }


def overview(request: Request) -> dict[str, Any]:
    return step_times.overview(request.selection())


def table(request: Request) -> Table:
    return tables.table(request.selection(), request.parameters.get("by", "task"))


def tree(request: Request) -> dict[str, Any]:
    return {"nodes": call_tree(request.selection())}


class Advice(TypedDict):
    findings: list[Finding]


def findings(request: Request) -> Advice:
    return {"findings": advice(request.selection())}


def ranks(request: Request) -> Balance:
    return rank_balance(request.selection())


def by_epoch(request: Request) -> dict[str, Any]:
    return {"phases": trends(request.selection())}


def _launch(number: int, launch: Launch) -> dict[str, Any]:
    start_ns = launch.start_unix_ns
    return {
        "launch": number,
        "start_unix_s": None if start_ns is None else start_ns / 1e9,
        "epochs": launch.epochs,
        "formats": sorted({info.format for info in launch.infos}),
    }

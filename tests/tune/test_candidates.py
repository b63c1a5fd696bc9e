"""Candidates from synthetic evidence, and their commands."""

import json
import os
import shlex
import subprocess
import sys

from tb_itt_plugin.tune.candidates import candidates_for
from tb_itt_plugin.tune.changes import BASELINE, Change, Program
from tb_itt_plugin.tune.evidence import Evidence
from tb_itt_plugin.tune.notes import Loader, Notes


def proposed(settings=(), environment=(), notes=None, ranks=1, **seen):
    settings = {"Intra-op threads": 8, **dict(settings)}
    op_shares = seen.pop("op_shares", {})
    seen = {"threads": settings["Intra-op threads"], "workers": settings.get("Loader workers")} | seen
    evidence = Evidence(settings, dict(environment), notes or Notes(), 0.1, ranks, 8, 8, op_shares, **seen)
    setups = [own.on(evidence.base) for own in candidates_for(evidence)]
    return {setup.text: setup for setup in setups}


def test_a_healthy_program_gets_only_fewer_threads_and_binding():
    assert [text for text, setup in proposed().items() if not setup.is_numeric] == [
        *(f"OMP_NUM_THREADS={count}" for count in (4, 2, 1)),
        "OMP_PROC_BIND=close OMP_PLACES=cores",
    ]


def test_what_the_program_sets_itself_is_changed_from_inside():
    one = {"Intra-op threads": 1, "OMP_NUM_THREADS": "1"}
    outside = proposed(one, {"OMP_NUM_THREADS": "1"})["OMP_NUM_THREADS=8"]
    assert (
        outside.variables == proposed(one, ranks=2)["OMP_NUM_THREADS=8"].variables == {"OMP_NUM_THREADS": "8"}
    )
    assert proposed(one)["OMP_NUM_THREADS=8"].variables == {"TB_ITT_CHANGES": '{"OMP_NUM_THREADS":"8"}'}
    [change] = proposed(one, notes=Notes(["train.py:3"]))["torch.set_num_threads(8)"].changes
    assert change.edit == "At train.py:3, call `torch.set_num_threads(8)`."


def test_a_starved_loader_gets_workers_unless_they_would_repeat_its_data():
    def first(loader):
        return next(iter(proposed({"Loader workers": 0}, notes=Notes(loaders=[loader]), wait_share=0.75)))

    assert first(Loader("a.py:1", 20, False)) == "num_workers=3, persistent_workers=True + OMP_NUM_THREADS=5"
    assert first(Loader("a.py:1", 20_000, False)) == "num_workers=3 + OMP_NUM_THREADS=5"
    assert "workers" not in first(Loader("a.py:1", None, True))


def test_workers_follow_the_wait_that_is_left_and_are_never_bound():
    def on(base, **seen):
        notes = Notes(loaders=[Loader("a.py:1", 20_000, False)])
        return proposed({"Loader workers": 0}, notes=notes, base=base, **seen)

    bound = on(BASELINE, wait_share=0.01)["OMP_PROC_BIND=close OMP_PLACES=cores"]
    eight = on(bound, wait_share=0.9)["num_workers=8"]
    assert "num_workers=16" in on(eight, workers=8, wait_share=0.5)
    assert "num_workers=16" not in on(eight, workers=8, wait_share=0.01)


def test_the_programs_own_value_is_no_change():
    half = proposed()["OMP_NUM_THREADS=4"]
    found = proposed(base=half, threads=4)
    assert "baseline" in found and "OMP_NUM_THREADS=8" not in found


def test_debug_modes_and_limits_come_first():
    limit = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    found = proposed({"Anomaly detection": "on", **limit}, limit)
    assert list(found)[:2] == ["Anomaly detection off", "unset ONEDNN_MAX_CPU_ISA"]


def test_changes_of_the_arithmetic_are_marked_and_need_the_hardware():
    def numeric(extensions):
        settings = {"Vector extensions": extensions, "Optimizer": "AdamW"}
        found = proposed(settings, op_shares={"aten::conv2d": 0.5}, optimizer_share=0.2)
        return {text for text, setup in found.items() if setup.is_numeric}

    everywhere = {"channels_last", "torch.compile", "AdamW(fused=True)", "torch.set_flush_denormal(True)"}
    assert numeric("AVX2") == everywhere
    assert numeric("AVX2, AMX") == everywhere | {"bfloat16 autocast"}


def test_denormals_are_flushed_unless_no_step_met_any():
    call = "torch.set_flush_denormal(True)"
    assert [call in proposed(denormal_share=share) for share in (0, 0.1, None)] == [False, True, True]


def test_the_command_survives_a_shell(monkeypatch):
    monkeypatch.setenv("GONE", "1")
    awkward = "a b'\"$HOME`x`;\n*"
    code = "import json, os, sys; print(json.dumps([sys.argv[1], *map(os.getenv, ['KEPT', 'SET', 'GONE'])]))"
    program = Program.of(["env", f"KEPT={awkward}", "SET=old", sys.executable, "-c", code, awkward])
    line = program.shell_line(BASELINE.plus([Change("knob", "text", {"SET": awkward, "GONE": None})]))
    assert json.loads(subprocess.check_output(line, shell=True)) == [awkward, awkward, awkward, None]


def test_the_command_spells_out_what_a_terminal_would_not_show():
    word = b"a\tb\x1b[0m\xe9'%s\n"
    line = Program.of(["printf", "%s|", os.fsdecode(word), ""]).shell_line(BASELINE)
    assert all(part.isprintable() for part in line.split("\n"))
    assert subprocess.check_output(line, shell=True) == word + b"||"


def test_a_printed_command_can_be_tuned_further(monkeypatch):
    def setup(variables, **loader):
        return BASELINE.plus([Change("knob", "text", variables, overrides={"loader": loader})])

    monkeypatch.setenv("GONE", "1")
    first = setup({"GONE": None, "SET": "1"}, num_workers=2, persistent_workers=True)
    again = Program.of(shlex.split(Program.of(["python"]).shell_line(first)))
    assert again.words == ["python"] and "GONE" not in again.environment
    tuned = again.variables_for(setup({"SET": "2"}, num_workers=4))
    assert json.loads(tuned.pop("TB_ITT_CHANGES")) == {
        "loader": {"num_workers": 4, "persistent_workers": True}
    }
    assert tuned == {"GONE": None, "SET": "2", "PYTHONPATH": again.python_path}


def test_a_command_that_was_tuned_before_keeps_its_changes():
    program = Program.of(["env", 'TB_ITT_CHANGES={"threads":2,"onednn":true}', "python"])
    variables = program.variables_for(BASELINE.plus([Change("threads", "text", overrides={"threads": 1})]))
    assert json.loads(variables["TB_ITT_CHANGES"]) == {"threads": 1, "onednn": True}

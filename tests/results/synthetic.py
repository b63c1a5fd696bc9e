"""Made-up VTune results, with only the tables and columns that tb-itt reads."""

import sqlite3
import struct
from contextlib import closing

START_TICKS = 5_300_000_000_000_000_001
MAIN, WORKER, HELPER = 0, 1, 2
REFERENCE = "CPU_CLK_UNHALTED.REF_TSC"

_DESCRIPTOR = """<?xml version="1.0" encoding="UTF-8"?>
<root><rdmgr><product>Synthetic</product><CPUFrequency>2000000000</CPUFrequency></rdmgr></root>"""
_SIDE_LAYOUT = """<bag xmlns:u="urn:synthetic"><entry path="end_tsc" u:size="{}">
<indexFields><field path="dd_sample"/><field path="attr.cpu"/><field path="__bucket_idx.dd_thread"/></indexFields>
<int64Fields><field path="count"/></int64Fields></entry></bag>"""


def ticks(ms):
    return START_TICKS + round(ms * 10**7)


class Result:
    """Times are milliseconds. The rowids of linked tables never coincide, so a skipped join shows."""

    def __init__(self, elapsed_ms=100):
        self.tables = {}
        self.event_records = []
        self.row("global_elapsed_time_data", start_tsc=ticks(0), end_tsc=ticks(elapsed_ms))
        python = self.row("dd_process", pid=10, name="python")
        vtune = self.row("dd_process", pid=9, name="amplxe-runss")
        self.threads = [
            self.row("dd_thread", thread_id=tid, name=f"{name} (TID: {tid})", process=process)
            for tid, name, process in [
                (10, "python", python),
                (11, "OMP Worker Thread #1", python),
                (9, "x", vtune),
            ]
        ]
        self.bands = [self.row("dd_band", dd_thread=thread) for thread in self.threads]

    def row(self, table, **values):
        first_rowid = 100 * list(self.tables).index(table) if table in self.tables else 100 * len(self.tables)
        rows = self.tables.setdefault(table, [])
        if not table.startswith("dd_") or values not in rows:
            rows.append(values)
        return first_rowid + rows.index(values)

    def task(self, name, start_ms, end_ms, domain="PyTorch", thread=MAIN, count=1):
        kind = self.row("dd_task_type", name=name, domain=self.row("dd_domain", name=domain))
        times = {"start_tsc": ticks(start_ms), "end_tsc": None if end_ms is None else ticks(end_ms)}
        task = self.row("dd_task", type=kind)
        self.row("task_data", **times, count=count, attr=task, **{"__bucket_idx": self.bands[thread]})
        return self

    def pause(self, start_ms, end_ms):
        self.row("dd_paused_range", start_tsc=ticks(start_ms), end_tsc=ticks(end_ms))
        return self

    def cpu_sample(self, end_ms, function="f", ms=1, thread=MAIN, library="libtorch_cpu.so"):
        sample = self._sample(function, library, None)
        band = {"__bucket_idx": self.bands[thread]}
        self.row("cpu_data", end_tsc=ticks(end_ms), duration=ms * 10**7, attr=sample, **band)
        return self

    def event_sample(self, end_ms, event, count, thread=MAIN):
        name = self.row("dd_sample_event_name", value=event)
        kind = self.row("dd_sample_event_type", name=name, events_per_sample=1000)
        self.event_records.append(
            (ticks(end_ms), self._sample("f", "a.so", kind), 0, self.threads[thread], count)
        )
        return self

    def event_sample_of_2015(self, end_ms, event, count):
        """In the database itself, and with the event's name in place of a key."""
        sample = self._sample(
            "f", "a.so", self.row("dd_sample_event_type", name=event, events_per_sample=1000)
        )
        self.row(
            "pmu_data", end_tsc=ticks(end_ms), count=count, attr=sample, **{"__bucket_idx": self.bands[MAIN]}
        )
        return self

    def _sample(self, function, library, event_type):
        instance = self.row("dd_function_instance", function=self.row("dd_function", name=function))
        segment = self.row("dd_module_segment", mod_file=self.row("dd_module_file", bin_name=library))
        span = self.row("dd_function_range", func_inst=instance)
        callsite = self.row(
            "dd_callsite", code_loc=self.row("dd_code_location", func_range=span, mod_seg=segment)
        )
        return self.row("dd_sample", callsite=callsite, event_type=event_type)

    def write(self, folder):
        (folder / "sqlite-db").mkdir(parents=True)
        (folder / "r000hs.vtune").write_text(_DESCRIPTOR)
        (folder / "data.0").mkdir()
        (folder / "data.0" / "raw.trace").write_bytes(b"what only VTune reads")
        with closing(sqlite3.connect(folder / "sqlite-db" / "dicer.db")) as database, database:
            for index, (table, rows) in enumerate(self.tables.items()):
                columns = ", ".join(rows[0])
                database.execute(f"CREATE TABLE {table} ({columns})")
                database.executemany(
                    f"INSERT INTO {table} (rowid, {columns}) VALUES (?{', ?' * len(rows[0])})",
                    [(100 * index + position, *row.values()) for position, row in enumerate(rows)],
                )
        if self.event_records:
            side = folder / "sqlite-db" / "pmu_data"
            (side / "end_tsc").mkdir(parents=True)
            (side / "container.metadata").write_text(_SIDE_LAYOUT.format(len(self.event_records)))
            (side / "end_tsc" / "mapping.xml").write_text('<bag><fileEntry key="0" value="0"/></bag>')
            records = (struct.pack("<q3iq4x", *record) for record in self.event_records)
            (side / "end_tsc" / "0").write_bytes(b"".join(records))
        return folder


def training():
    """Two epochs of one step, as the recorder emits them. The matrix product's CPI is 1, and then 3."""
    result = Result()
    for epoch, at in enumerate((0, 50)):
        result.task(f"epoch_{epoch}", at, at + 40, "tb_itt.epoch")
        result.task("train_data_wait", at + 1, at + 5, "tb_itt.wait")
        result.task("train_step", at + 5, at + 35, "tb_itt.step")
        result.task("aten::linear", at + 10, at + 30).task("aten::addmm", at + 12, at + 28)
        result.event_sample(at + 15, "CPU_CLK_UNHALTED.THREAD", 1000 + 2000 * epoch)
        result.event_sample(at + 16, "INST_RETIRED.ANY", 1000)
        result.event_sample(at + 17, REFERENCE, 2_000_000)
        result.event_sample(at + 29, "MEM_LOAD_RETIRED.L1_MISS", 7)
    return result


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

"""Synthetic reports in VTune's shapes. No figure here is a measurement."""

import csv
import io

TMA = "Top-down Microarchitecture Analysis (TMA):"

TASKS = [
    ["Task Type", "CPU Time", "Memory Bound(%)", "LLC Miss Count", "Odd, GB", "Task Time", "Task Count"],
    ["forward", "8.500000", "31.5", "4000000", "0.125000", "4.250000", "10"],
    ["aten::mm<a, b>", "6.000000", "", "1234567", "1.500000", "3.000000", "1200"],
    ["größe", "0.250000", "7.0", "0", "", "0.125000", "30"],
]

MEMORY = """\
Task Type,CPU Time,Memory Bound(%),Memory Bound:DRAM Bound(%),LLC Miss Count,Task Time,Task Count
aten::mm,6.000000,8.0,12.0,1000000,3.000000,100
aten::add,2.000000,60.0,45.0,50000000,2.000000,400
aten::view,0.005000,100.0,100.0,0,0.001000,900
"""

UARCH = f"""\
Task Type,CPU Time,Clockticks,Instructions Retired,{TMA}Retiring(%),{TMA}Front-End Bound(%),\
{TMA}Bad Speculation(%),{TMA}Back-End Bound(%),{TMA}Back-End Bound:Core Bound(%),\
{TMA}Retiring:Light Operations:FP Arithmetic:FP Vector:512-bit FP Vector(%),Task Time,Task Count
aten::mm,6.000000,18000000000,36000000000,60.0,4.0,1.0,35.0,27.0,88.0,3.000000,100
aten::add,2.000000,6000000000,3000000000,30.0,10.0,10.0,70.0,5.0,20.0,2.000000,400
"""

SUMMARY = """\
Elapsed Time: 10.000s
    CPU Time: 15.000s
    Memory Bound: 25.5% of Pipeline Slots
     | Advice stands on lines like this: 99%
        DRAM Bound: N/A with HT on
    LLC Miss Count: 1,200,000
Collection and Platform Info
    Computer Name: example
    CPU
        Logical CPU Count: 8
"""

HYBRID_SUMMARY = """\
Elapsed Time: 5.000s
    Clockticks: 10,000,000,000
        Performance-core (P-core): 2,000,000,000
        Efficient-core (E-core): 8,000,000,000
    CPI Rate: 1.250
        Performance-core (P-core): 0.667
        Efficient-core (E-core): 1.600
    Performance-core (P-core)
        Retiring: 20.0% of Pipeline Slots
            Light Operations: 18.0% of Pipeline Slots
        Back-End Bound: 60.0% of Pipeline Slots
    Efficient-core (E-core)
        Retiring: 30.0% of Pipeline Slots
            General Retirement: 24.0% of Pipeline Slots
        Back-End Bound: 15.0% of Pipeline Slots
"""


def delimited(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def ruled(rows):
    """As `-format text` lays it out."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) + "\n"
        for first, *rest in lines
    )


def with_cells(change, rows=TASKS):
    """Changes every figure."""
    return [rows[0], *([name, *(cell and change(cell) for cell in cells)] for name, *cells in rows[1:])]

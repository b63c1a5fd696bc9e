"""Say what this machine can record, and why not the rest.

It records one small step in a new process, and looks at what arrived.
"""

import argparse
import shutil
import textwrap

_MACHINE = (
    "CPU",
    "Physical cores",
    "Logical CPUs",
    "Usable CPUs",
    "CPU quota",
    "Vector extensions",
    "Python",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    from tb_itt._for_viewer import machine_facts
    from tb_itt_plugin.collect.doctor import findings

    facts = machine_facts()
    for heading in _MACHINE:
        if heading in facts:
            print(f"{heading}: {facts[heading]}")
    print()
    for subject, works, text in findings():
        start = f"{'yes' if works else 'no':5}{subject:26}"
        width = max(80, shutil.get_terminal_size().columns) - len(start)
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        print(start + ("\n" + " " * len(start)).join(lines))
    return 0

"""Synthetic files, packed and saved as people do."""

import gzip
import io
import json
import tarfile
import zipfile

import openpyxl

from tests.reports.synthetic import TASKS, delimited

REPORT = delimited(TASKS).encode()
HEADERLESS = delimited(TASKS[1:]).encode()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(str(name), data)
    return content.getvalue()


def tarred(members, packing="gz"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{packing}") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(str(name))
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def workbook(**sheets):
    """Takes rows of text, and types each cell as a spreadsheet does."""
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for number, row in enumerate(rows, 1):
            for column, text in enumerate(row, 1):
                cell = sheet.cell(number, column, text or None)
                if text.removesuffix("%").replace(".", "", 1).isdigit():
                    cell.value = float(text.removesuffix("%")) / (100 if "%" in text else 1)
                    cell.number_format = "0.0%" if "%" in text else "General"
    book.save(content)
    return content.getvalue()


def write_all(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


# Each with a part of its cause.
UNREADABLE = {
    "page.html": (b"<!DOCTYPE html><html><td>CPU Time</td><td>1.5</td></html>", "HTML reports are not"),
    "report.html": (b"<html><body>nothing yet</body></html>", "HTML reports are not"),
    "page.html.gz": (gzip.compress(b"<html><title>VTune</title></html>"), "HTML reports are not"),
    "rows.csv": (HEADERLESS, "no header row"),
    "rows.txt": (b"aten::mm     6.000s     1,200\nforward      8.500s        10\n", "no header row"),
    "rows.xlsx": (workbook(Sheet=TASKS[1:]), "no header row"),
    "hotspots.csv": (b"a,b\n1,2\n", "not a profile of a known kind"),
    "empty.csv": (b"", "the file is empty"),
    "empty.txt": (b"", "the file is empty"),
    "trace.json": (b"", "The trace file is empty"),
    "trace-2.json": (b'{"schemaVersion": 1, "devi', "It is truncated"),
    "cut.csv.gz": (gzip.compress(REPORT)[:-12], "gzip data is damaged"),
    "garbled.csv.gz": (gzip.compress(b"x;y" * 99)[:-8] + bytes(8), "gzip data is damaged"),
    "results.zip": (zipped({"tasks.csv": REPORT})[:-30], "could not be unpacked"),
    "profile.zip": (zipped({"readme.md": b"Hello"}), "holds no capture"),
    "bzip2.zip": (zipped({"tasks.csv": REPORT}, zipfile.ZIP_BZIP2), "another method than Deflate"),
    "book.xlsx": (workbook(Sheet=TASKS)[:-30], "workbook cannot be read"),
    "tasks.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "save the sheet as CSV"),
    "r000hs.7z": (b"7z\xbc\xaf\x27\x1c" + bytes(500), "unpack it"),
}

ORDINARY = {
    "events.out.tfevents.1700000000.host.1.0": b"",
    "model.pt": zipped({"model/data.pkl": b"function cpu time"}),
    "checkpoint-3.pth.tar": zipped({"archive/data.pkl": b"\x80\x02"}),
    "ppo_cartpole.zip": zipped({"data": b"{}", "policy.pth": bytes(99), "system_info.txt": b"- OS: Linux"}),
    "best_model.zip": zipped({"policy.pth": bytes(99)})[:-30],
    "images-000.tar": tarred({f"{number}.jpg": bytes(99_000) for number in range(5)}, ""),
    "t10k-images-idx3-ubyte.gz": gzip.compress(bytes(999)),
    "part-0.jsonl.zst": b"\x28\xb5\x2f\xfd" + bytes(99),
    "train.log.gz": gzip.compress(b"epoch 1, loss 0.5\n"),
    "metrics.csv": b"",
    "metrics.xlsx": workbook(Sheet=[["epoch", "loss"], ["1", "0.5"]]),
    "scores.csv.gz": gzip.compress(b"epoch,loss\n1,0.5\n"),
    "predictions.csv": b"cat.png,0.912345\ndog.png,0.123456\n",
    "classification_report.txt": b"   precision    recall\ncat   0.90   0.80\n",
    "wandb-summary.json": b'{"loss": 0.5}',
    "words.json": json.dumps({str(number): number for number in range(20_000)}).encode(),
    "attention.html": b"<html><svg></svg></html>",
    "report-for-the-team.html": b"<!doctype html>\n<title>tb-itt report</title>CPU time",
    "run_vtune.sh": b"vtune -collect hotspots -- python train.py\n",
    "stderr.txt": b"",
    "000017.txt": b"",
    "rank1.txt": b"",
    "DONE": b"",
    ".gitkeep": b"",
    "~$tasks.xlsx": b"\x05owner",
}

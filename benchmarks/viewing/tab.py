"""TensorBoard on 127.0.0.1, and the time of the timeline's frames in Chromium."""

import os
import re
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.viewing.earlier import NOW, with_code_of

# TensorBoard imports TensorFlow where it finds it, which would hide what the plugin adds.
_PROGRAM = """
import sys, types
sys.modules["tensorboard.compat.notf"] = types.ModuleType("notf")
from tensorboard import default
installed, hidden = default._iter_entry_points, {"with": None, "without": "itt"}[sys.argv.pop(1)]
default._iter_entry_points = lambda group: [own for own in installed(group) if own.name != hidden]
from tensorboard.main import run_main
run_main()
"""
# A wheel turn on each frame: in to a step, sideways, and out again. Gives the time between frames.
_PAN_AND_ZOOM = """async canvas => {
    const box = canvas.getBoundingClientRect(), times = [];
    const at = {clientX: box.left + box.width * 0.505, clientY: box.top + 120, bubbles: true, cancelable: true};
    let last = await new Promise(requestAnimationFrame);
    for (let frame = 0; frame < 360; frame++) {
        const turn = frame < 150 ? {deltaY: -40} : frame < 210 ? {deltaX: 60} : {deltaY: 40};
        canvas.dispatchEvent(new WheelEvent("wheel", {...at, ...turn}));
        const now = await new Promise(requestAnimationFrame);
        times.push((now - last) / 1000);
        last = now;
        if (frame === 150 && canvas.dataset.startNs === "0") throw new Error("The wheel did not zoom.");
    }
    return times;
}"""


def chromium() -> str | None:
    """The shell opens a page in two thirds of the time."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


@contextmanager
def tensorboard(
    logdir: Path, cache: Path, plugin: str = "with", source: Path = NOW
) -> Iterator[tuple[str, int]]:
    """Gives its address and process ID, once it listens."""
    flags = ["--logdir", str(logdir), "--host", "127.0.0.1", "--port", "0", "--load_fast=false"]
    environment = {**os.environ, **with_code_of(source, cache)}
    command = [sys.executable, "-P", "-c", _PROGRAM, plugin, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            found = (re.search(r" at (http://127\.0\.0\.1:\d+/)", line) for line in server.stderr or ())
            yield next(filter(None, found))[1], server.pid
        finally:
            server.kill()


def frame_times(url: str, links: list[str], rounds: int) -> list[list[tuple[float, float]]]:
    """For each round and link, the mean and the longest frame."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())

        def measured(link: str) -> tuple[float, float]:
            with browser.new_page(viewport={"width": 1400, "height": 900}) as page:
                page.goto(f"{url}#itt&p.itt.view=timeline&{link}")
                canvas = (
                    page.frame_locator("iframe[src*='name=itt']").get_by_role("application").locator("canvas")
                )
                canvas.wait_for(timeout=300_000)
                page.wait_for_timeout(2000)
                times = canvas.evaluate(_PAN_AND_ZOOM)
                return statistics.mean(times), max(times)

        return [[measured(link) for link in links] for _ in range(rounds)]

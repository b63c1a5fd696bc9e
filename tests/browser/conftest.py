"""Real TensorBoard, real Chromium and real training. A test usually needs only `open_tab`:

tab = open_tab(run="baseline", view="ops")
expect(tab.row("Ops", "aten::convolution")).to_be_visible()
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.viewing.tab import chromium
from tests.browser.server import TensorBoard
from tests.browser.tab import PATIENCE_MS, Tab, link_to, without_shell
from tests.browser.team import Team

ROOT = Path(__file__).parents[2]
OFF_THE_MACHINE = re.compile(r"^(https?|wss?)://(?!127\.0\.0\.1[:/])")
CHROMIUM_FLAGS = [
    # No other host can be reached. Intercepting each request to that end would slow them all.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    # The pages live for a second or two: too short to repay optimised code, an emulated GPU or more processes.
    "--js-flags=--no-maglev --no-turbofan",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--enable-features=NetworkServiceInProcess2",
]
HASTEN_POLLS = """if (location.search.includes("name=itt")) {
    const usual = setTimeout;
    window.setTimeout = (call, ms, ...rest) => usual(call, ms >= 2000 ? ms / 10 : ms, ...rest);
}"""


@pytest.fixture(scope="session")
def start_training():
    """Starts training.py with a logdir and the names of runs, and gives its process."""
    processes = []

    def start(logdir, *runs, **popen_options):
        command = [sys.executable, "-m", "tests.browser.training", logdir, *runs]
        # Threads that spin while they wait make training crawl on a busy machine.
        environment = {**os.environ, "OMP_WAIT_POLICY": "PASSIVE"}
        processes.append(subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **popen_options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def logdir(tmp_path_factory, fixed_recording, start_training):
    """Holds `baseline`, `slowed` (by its loader), `sparse` (every=3) and HOSTILE_RUN. Only add to it.

    Only the first two are fixed recordings, so only their times may be judged.
    """
    folder = tmp_path_factory.mktemp("logdir")
    for run in ("baseline", "slowed"):
        shutil.copytree(fixed_recording(run), folder / run)
    assert start_training(folder, "sparse", "hostile").wait() == 0
    return folder


@pytest.fixture(scope="session")
def start_tensorboard(tmp_path_factory):
    """Starts one more TensorBoard, with a logdir and any flags. It takes seconds: prefer `tensorboard`."""
    servers = []

    def start(logdir, *flags):
        folder = tmp_path_factory.mktemp("tensorboard")
        environment = {**os.environ, "TB_ITT_CACHE_DIR": str(folder / "cache"), "TMPDIR": str(folder)}
        servers.append(TensorBoard(logdir, flags, folder / "log.txt", environment))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def tensorboard(start_tensorboard, logdir):
    return start_tensorboard(logdir)


@pytest.fixture(scope="session")
def saving_tensorboard(start_tensorboard, tmp_path_factory):
    logs = tmp_path_factory.mktemp("team") / "logs"
    logs.mkdir()
    return start_tensorboard(logs, "--itt_allow_save")


@pytest.fixture
def team(saving_tensorboard, tmp_path_factory):
    return Team(saving_tensorboard, tmp_path_factory.mktemp("team").name)


@pytest.fixture(scope="package")
def browser():
    """The system's Chromium, or else Playwright's own."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium(), args=CHROMIUM_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def expected_errors():
    """Append a pattern for each console error that the test causes on purpose, such as "status of 404"."""
    return []


@pytest.fixture
def new_page(request, browser, expected_errors):
    """Gives a page in a fresh browser. A console error or a request off the machine fails the test."""
    contexts, errors, requests = [], [], []

    def note_failure(failed):
        if OFF_THE_MACHINE.match(failed.url):
            requests.append(failed.url)

    def note(message):
        if message.type == "error":
            errors.append(f"{message.text} at {message.location['url']}")

    def create(*, dark=False, size=(1400, 900)):
        context = browser.new_context(
            viewport={"width": size[0], "height": size[1]},
            color_scheme="dark" if dark else "light",
            reduced_motion="reduce",
            permissions=["clipboard-read", "clipboard-write"],
        )
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        if request.node.get_closest_marker("waits_for_polls"):
            context.add_init_script(HASTEN_POLLS)
        context.on("requestfailed", note_failure)
        context.on("console", note)
        context.on("weberror", lambda failure: errors.append(str(failure.error.stack or failure.error)))
        return context.new_page()

    yield create
    unexpected = [error for error in errors if not any(re.search(known, error) for known in expected_errors)]
    for context in contexts:
        context.close()
    assert requests == []
    assert unexpected == []


@pytest.fixture
def open_tab(request, new_page):
    """Opens the tab in a fresh browser: at a whole link, or at link keys on `server` or `tensorboard`.

    TensorBoard's own page is around it in a test marked `in_shell`: one of its buttons, theme, history or focus.
    """
    in_shell = request.node.get_closest_marker("in_shell") is not None

    def open_(link=None, *, server=None, dark=False, size=(1400, 900), **keys):
        link = link or link_to((server or request.getfixturevalue("tensorboard")).url, **keys)
        page = new_page(dark=dark, size=size)
        page.goto(link if in_shell else without_shell(link))
        return Tab(page, in_shell)

    return open_

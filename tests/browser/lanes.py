"""Finds slices on the Timeline's canvas, so that a test can point at them as a user does."""

from playwright.sync_api import expect

ROW_PX = 18
LANE_PADDING_PX = 3


class Lanes:
    def __init__(self, tab, run):
        self._tab, self._run = tab, run
        self.canvas = tab.role("application").locator("canvas")
        self.chosen = tab.role("region", "Slice").get_by_role("heading", level=2)
        expect(self.canvas).to_be_visible()
        tab.settle()
        self.tracks = tab.ask("tracks", run=run)

    def find(self, text, **selection):
        """The details of the first match."""
        found = self._tab.ask("search", run=self._run, text=text, direction="next", start_ns=0, **selection)
        place = {key: found["match"][key] for key in ("track", "depth", "start_ns")}
        return self._tab.ask("slice", run=self._run, **place)

    def view(self):
        return tuple(int(self.canvas.get_attribute(f"data-{end}-ns")) for end in ("start", "end"))

    def position_of(self, ref):
        start_ns, end_ns = self.view()
        box = self.canvas.bounding_box()
        lane = self._tab.frame.locator(f"[data-lane=t{ref['track']}]").bounding_box()
        share = ((ref["start_ns"] + ref["end_ns"]) / 2 - start_ns) / (end_ns - start_ns)
        return box["x"] + share * box["width"], lane["y"] + LANE_PADDING_PX + (ref["depth"] + 0.5) * ROW_PX

    def point_at(self, ref):
        self._tab.settle()
        self._tab.page.mouse.move(*self.position_of(ref), steps=2)

    def _wait_until(self, holds):
        self._tab.wait_until(lambda: holds(*self.view()))

    def wait_for_view(self, start_ns, end_ns):
        self._wait_until(lambda *view: view == (start_ns, end_ns))

    def wait_for_view_of(self, ref):
        """Until the slice is wholly in view and fills more than half of it."""
        length_ns = ref["end_ns"] - ref["start_ns"]
        self._wait_until(
            lambda start, end: start <= ref["start_ns"] <= ref["end_ns"] <= end < start + 2 * length_ns
        )

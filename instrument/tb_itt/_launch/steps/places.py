"""Where the program is: its call path, the loops around that, and which iteration each of them is in.

Only code objects are kept, never a frame or a value of the program's.
"""

import functools
import inspect
import re
import sys
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from tb_itt._core.variables import variable
from tb_itt._launch.steps.bytecode import Bytecode, CodeLoop

_MOST_PLACES = 4096
_OURS, _STANDARD = str(Path(__file__).parents[2]), str(Path(functools.__file__).parent)
_LIBRARY = re.compile(r"<frozen|.*[/\\](site|dist)-packages[/\\]")
_TORCH = re.compile(r"[/\\]torch[/\\]")
# These call a model to trace, export, compile or quantize it, or at a debugger's prompt.
_TOOLS = re.compile(
    r"/torch/(jit/_trace\.py|export/|_export/|onnx/|fx/_symbolic_trace\.py|fx/experimental/proxy_tensor\.py"
    r"|ao/quantization/quantize\w*\.py|_dynamo/convert_frame\.py|_inductor/compile_fx\.py|utils/tensorboard/)"
    r"|/(torchinfo|torchsummary|thop)/|/bdb\.py|/_pydevd_bundle/"
)

Position = tuple[CodeType, tuple[int, int]]


@dataclass(eq=False)
class Loop:
    """A loop on one call path, and what has been learnt of it."""

    bytecode: Bytecode
    written: CodeLoop
    depth: int  # Among the loops of its places.
    is_the_users: bool
    trains: bool = False  # An iteration is a training step.
    is_fed: bool = False  # Its `for` takes that step's batch from a loader.
    yields: bool = False  # It updates weights, but the steps are those of another loop.
    updates: bool = False  # Weights are updated in it, though it may be a part of a step.
    is_over_models: bool = False  # Each iteration has another optimizer.
    has_turned: bool = False
    last_update: "Place | None" = None

    @property
    def source(self) -> str:
        return f"{Path(self.bytecode.code.co_filename).name}:{self.written.line}"

    def count(self) -> int | None:
        frame = self.frame() if self.written.counter else None
        value: Any = variable(frame, self.written.counter or "") if frame else None
        if type(value).__module__ == "numpy" and type(value).__name__.startswith("int"):
            return int(value)
        return value if type(value) is int else None

    def stretch(self) -> int:
        """Counts say something only beside others from the same stretch of the body, as after `epoch += 1`."""
        frame = self.frame() if self.written.recounts else None
        return bisect(self.written.recounts, self.bytecode.position(frame.f_lasti)[0]) if frame else 0

    def is_running(self) -> bool:
        frame = self.frame()
        return frame is not None and self.written.holds(self.bytecode.position(frame.f_lasti)[0])

    def frame(self) -> FrameType | None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not self.bytecode.code:
            frame = frame.f_back
        return frame


@dataclass(eq=False)
class Place:
    path: tuple[Position, ...]
    loops: tuple[Loop, ...]  # Outer first.
    drawing: tuple[Loop, ...]  # Those that are taking their next item.
    own_loop: Loop | None  # The innermost outside the model's own methods.
    foreseen: Loop | None  # The loop that reads like a training loop.
    mentions_backward: bool
    is_in_method: bool  # Of a module.
    is_in_tool: bool
    # What has been learnt of it.
    steps: Counter[bool] = field(default_factory=Counter)  # That began here, by whether they trained.
    is_idle: bool = False  # The last step that began here trained nothing.
    has_trained: bool = False
    optimizers: list[int] = field(default_factory=list)  # The IDs of the first two that stepped here.
    ends_step: dict[int, bool] = field(default_factory=dict)  # By the ID of the module that is called here.
    _relations: dict["Place", tuple[int, bool]] = field(default_factory=dict)

    @functools.cached_property
    def drawn_by(self) -> Loop | None:
        """The `for` that wants an item. A generator's only hands it on."""
        loops = [loop for loop in self.drawing if not loop.bytecode.code.co_flags & inspect.CO_GENERATOR]
        return loops[-1] if loops else None

    def is_in(self, loop: Loop) -> bool:
        return len(self.loops) > loop.depth and self.loops[loop.depth] is loop

    def shared_loop(self, other: "Place") -> Loop | None:
        shared = self.relation(other)[0]
        return self.loops[shared - 1] if shared else None

    def follows(self, other: "Place") -> bool:
        return self.relation(other)[1]

    def relation(self, other: "Place") -> tuple[int, bool]:
        """How many loops they share, and whether the program can get from there to here without going back."""
        if other not in self._relations:
            if len(self._relations) > _MOST_PLACES // 16:
                self._relations.clear()
            shared = sum(own is theirs for own, theirs in zip(self.loops, other.loops, strict=False))
            self._relations[other] = shared, _follows(self.path, other.path)
        return self._relations[other]


def _follows(path: tuple[Position, ...], earlier: tuple[Position, ...]) -> bool:
    for (code, position), (other, before) in zip(path, earlier, strict=False):
        if code is not other:
            # One call has reached two functions, so it was made twice, unless one is a compiler's version.
            return code.co_name == other.co_name
        if position != before:
            return position > before
    return len(path) != len(earlier)


class Places:
    def __init__(self, module_type: type) -> None:
        self._module_type = module_type
        self._by_stack: dict[tuple[int, ...], Place] = {}
        self._by_path: dict[tuple[object, ...], Place] = {}
        self._loops: dict[tuple[object, ...], Loop] = {}
        # It keeps the code objects, whose IDs are in the keys above. Hashing one would read all of it.
        self._bytecodes: dict[int, Bytecode] = {}

    def here(self) -> Place:
        key: list[int] = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            key += id(frame.f_code), frame.f_lasti
            frame = frame.f_back
        return self._by_stack.get(stack := tuple(key)) or self._add(stack, sys._getframe(1))

    def read_callers(self) -> None:
        """Reading a script's bytecode takes milliseconds, which are better spent before its loop than in it."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            file = frame.f_code.co_filename
            if not (file.startswith((_OURS, "<frozen importlib")) or "-packages" in file):
                self._bytecode(frame.f_code)
            frame = frame.f_back

    def _bytecode(self, code: CodeType) -> Bytecode:
        return self._bytecodes.get(id(code)) or self._bytecodes.setdefault(id(code), Bytecode(code))

    def _add(self, stack: tuple[int, ...], frame: FrameType | None) -> Place:
        if len(self._by_stack) > _MOST_PLACES:  # As in recursion, or code that is made on the fly.
            self._by_stack, self._by_path, self._loops, self._bytecodes = {}, {}, {}, {}
        frames = []
        while frame:
            # Ours live as long as we do.
            frames += [] if frame.f_code.co_filename.startswith(_OURS) else [frame]
            frame = frame.f_back
        frames.reverse()
        path = tuple((each.f_code, self._bytecode(each.f_code).position(each.f_lasti)) for each in frames)
        key = tuple((id(code), position) for code, position in path)
        place = self._by_path.get(key) or self._by_path.setdefault(key, self._place(frames, path, key))
        self._by_stack[stack] = place
        return place

    def _place(self, frames: list[FrameType], path: tuple[Position, ...], key: tuple[object, ...]) -> Place:
        loops: list[Loop] = []
        drawing: list[Loop] = []
        names: list[set[str]] = [set()]  # Outside all loops, and then directly in each.
        outside_methods = None
        for index, (frame, (code, (offset, exact))) in enumerate(zip(frames, path, strict=True)):
            bytecode, file = self._bytecode(code), code.co_filename
            is_the_users = not (_LIBRARY.match(file) or file.startswith(_STANDARD))
            is_torchs = not is_the_users and bool(_TORCH.search(file))
            if outside_methods is None and (
                code.co_name == "forward" if is_torchs else self._is_method(frame)
            ):
                outside_methods = len(loops)
            names[-1] |= set() if is_torchs else self._with_helpers(bytecode.names, frame)
            for written in bytecode.loops:
                if written.holds(offset):
                    new = Loop(bytecode, written, len(loops), is_the_users)
                    loops.append(self._loops.setdefault((*key[:index], written), new))
                    names.append(set() if is_torchs else self._with_helpers(written.names, frame))
                    drawing += loops[-1:] if exact == written.head else []
        return Place(
            path,
            tuple(loops),
            tuple(drawing),
            own_loop=next(reversed(loops[:outside_methods]), None),
            foreseen=_training_loop(loops, names[1:]),
            mentions_backward=any(".backward" in each for each in names),
            is_in_method=outside_methods is not None,
            is_in_tool=any(_TOOLS.search(code.co_filename.replace("\\", "/")) for code, _ in path),
        )

    def _is_method(self, frame: FrameType) -> bool:
        has_self = frame.f_code.co_varnames[:1] == ("self",)
        owner = variable(frame, "self") if has_self else None
        return issubclass(type(owner), self._module_type)

    def _with_helpers(self, names: Iterable[str], frame: FrameType) -> set[str]:
        """With what the plain functions among them mention outside their own loops."""
        found = list(names)
        for name in found:
            function = frame.f_globals.get(name)
            if type(function) is FunctionType and function.__globals__ is frame.f_globals:
                found += self._bytecode(function.__code__).names.difference(found)
        return set(found)


def _training_loop(loops: list[Loop], names: list[set[str]]) -> Loop | None:
    """It only spares the first iteration from being a guess: what the program then does decides."""
    depth = max((index for index, own in enumerate(names) if ".backward" in own), default=None)
    if depth is None:
        return None
    if depth and ".step" in (outer := names[depth - 1]):
        accumulates = ".step" not in names[depth] and ".zero_grad" in outer
        trains_another = ".backward" in outer and not loops[depth - 1].written.names_epochs
        depth -= accumulates or trains_another
    return loops[depth]


class _Count(NamedTuple):
    turn: int
    value: int
    first: int
    stretch: int


class Trail:
    """Follows one thread from place to place. `turns` has a number for the iteration of each loop around it."""

    def __init__(self) -> None:
        self.place: Place | None = None
        self.turns: tuple[int, ...] = ()
        self.reads_counters = True
        self._serial = 0
        self._counts: dict[Loop, _Count] = {}

    def move(self, place: Place, counted: Iterable[Loop | None] = ()) -> None:
        """Going back shows that the innermost shared loop has turned. Only counters tell of those around it."""
        shared, follows = place.relation(self.place) if self.place else (0, True)
        kept = shared if follows else max(0, shared - 1)
        counted = counted if self.reads_counters else ()
        counts = [(loop, count) for loop in counted if loop and (count := loop.count()) is not None]
        for loop, count in counts:
            if loop.depth < shared and loop in self._counts and self._counts[loop].stretch == loop.stretch():
                turn, before, first, _ = self._counts[loop]
                if count != before and turn == self.turns[loop.depth]:
                    kept = min(kept, loop.depth)
                has_restarted = kept == loop.depth > 0 and count in (0, 1) and count <= first <= before
                if has_restarted and place.loops[loop.depth - 1].count() is None:
                    kept -= 1
        self._serial += 1
        self.place, self.turns = place, self.turns[:kept] + (self._serial,) * (len(place.loops) - kept)
        for loop, count in counts:
            first = self._counts[loop].first if loop in self._counts else count
            self._counts[loop] = _Count(self.turns[loop.depth], count, first, loop.stretch())

    def recount(self, loop: Loop, has_counted: bool) -> None:
        """After iterations in which its counter was not read. That may have moved on since the present one began."""
        if loop.written.recounts:  # Its moving need not have been a turn.
            self._counts.pop(loop, None)
        elif loop in self._counts and loop.depth < len(self.turns) and (count := loop.count()) is not None:
            self._counts[loop] = _Count(
                self.turns[loop.depth], count - has_counted, self._counts[loop].first, 0
            )

    def is_still(self, loop: Loop, turns: tuple[int, ...]) -> bool:
        """Whether the loop is in the iteration that it was in then."""
        depth = loop.depth
        return depth < len(self.turns) and depth < len(turns) and self.turns[depth] == turns[depth]

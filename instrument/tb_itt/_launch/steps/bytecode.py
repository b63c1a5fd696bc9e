"""Finds a function's loops from its jumps, so that no source is needed."""

import dis
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from types import CodeType

_JUMPS = frozenset((*dis.hasjrel, *dis.hasjabs))
_NO_WAY_ON = re.compile(r"RETURN_(VALUE|CONST)|RAISE_VARARGS|RERAISE|JUMP_(ABSOLUTE|FORWARD|BACKWARD).*")
_STORE = re.compile(r"STORE_(FAST|NAME|GLOBAL|DEREF).*")
_LOAD = re.compile(r"LOAD_(FAST|NAME|GLOBAL|DEREF|ATTR|METHOD).*")
_EPOCH = re.compile(r".*epoch.*|ep?", re.IGNORECASE)
_EPOCH_COUNT = re.compile(r".*epochs|(n|num|max|total)_?epoch", re.IGNORECASE)


@dataclass(eq=False)
class CodeLoop:
    start: int  # Offsets, both inside.
    end: int
    line: int = 0
    head: int | None = None  # Where a `for` takes its next item.
    counter: str | None = None  # A variable that changes only from one iteration to the next,
    recounts: tuple[int, ...] = ()  # and at these offsets, which are in no inner loop.
    names_epochs: bool = False
    # What its body mentions outside inner loops. Attributes begin with a dot.
    names: set[str] = field(default_factory=set)

    def holds(self, offset: int) -> bool:
        return self.start <= offset <= self.end


class Bytecode:
    def __init__(self, code: CodeType) -> None:
        self.code = code
        self._instructions = list(dis.get_instructions(code))
        self._offsets = [each.offset for each in self._instructions]
        starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
        self._lines = [line := starts.get(offset) or line for offset in self._offsets]
        self._ordinary = self._reached_without_exceptions()
        self.loops = self._find_loops()  # Outer first.
        self.names: set[str] = set()  # Outside loops.
        for each in self._instructions:
            if _LOAD.fullmatch(each.opname):
                around = [loop for loop in self.loops if loop.holds(each.offset)]
                dot = "." if each.opname in ("LOAD_ATTR", "LOAD_METHOD") else ""
                (around[-1] if around else self).names.update(dot + name for name in _names_of(each))
        for loop in self.loops:
            self._name(loop)

    def position(self, lasti: int) -> tuple[int, int]:
        """Positions sort in the order in which they run. The first number is an offset that loops can hold."""
        index = self._index(lasti)
        # Python 3.11 makes a call from this instruction or from the next, as it specialises.
        index += self._instructions[index].opname == "PRECALL"
        offset, line = self._offsets[index], self._lines[index]
        if index not in self._ordinary:
            # From 3.12 on, exception handlers lie at the code's end. One stands after the line before it.
            earlier = [each for each in self._ordinary if self._lines[each] <= line]
            index = min(earlier, key=lambda each: (-self._lines[each], each), default=0)
            while index + 1 in self._ordinary and self._lines[index + 1] == self._lines[index]:
                index += 1
        return self._offsets[index], offset

    def _index(self, offset: int) -> int:
        return max(0, bisect_right(self._offsets, offset) - 1)

    def _reached_without_exceptions(self) -> set[int]:
        reached, waiting = set(), [0]
        while waiting:
            if (index := waiting.pop()) not in reached and index < len(self._instructions):
                reached.add(index)
                each = self._instructions[index]
                waiting += [self._index(each.argval)] if each.opcode in _JUMPS else []
                waiting += [] if _NO_WAY_ON.fullmatch(each.opname) else [index + 1]
        return reached

    def _find_loops(self) -> list[CodeLoop]:
        ends: dict[int, int] = {}
        for each in map(self._instructions.__getitem__, sorted(self._ordinary)):
            # A `for` that always breaks never jumps back, and an `await`, which is no loop, does.
            if each.opname == "FOR_ITER":
                ends[each.offset] = each.offset
            elif each.opcode in _JUMPS and each.argval <= each.offset and "NO_INTERRUPT" not in each.opname:
                index = self._index(each.argval)
                while self._instructions[index].opname == "EXTENDED_ARG":
                    index += 1
                ends[self._offsets[index]] = each.offset
        loops: list[CodeLoop] = []
        for start, end in sorted(ends.items()):
            first = self._instructions[index := self._index(start)]
            if first.opname == "FOR_ITER":
                loops.append(CodeLoop(start, max(end, first.argval - 1), self._lines[index], first.offset))
            elif same := [loop for loop in loops if loop.head is None and start <= loop.end < end]:
                # A `while` has its test twice: `continue` jumps to the first, and the second jumps past it.
                same[-1].end = end
            else:
                loops.append(CodeLoop(start, end, min(self._lines[index], self._lines[self._index(end)])))
        return loops

    def _name(self, loop: CodeLoop) -> None:
        first, last = self._index(loop.head or loop.start), self._index(loop.end)
        body = self._instructions[first : last + 1]
        stored = [name for each in body if _STORE.fullmatch(each.opname) for name in _stored_by(each)]
        inner = [other for other in self.loops if other is not loop and loop.holds(other.start)]
        name = stored[0] if stored and loop.head is not None else "epoch"
        offsets = [
            each.offset
            for each in body
            if _STORE.fullmatch(each.opname) and name in _stored_by(each)
            if not any(other.holds(each.offset) for other in inner)
        ]
        if loop.head is None:
            loop.counter = name if len(offsets) == stored.count(name) == 1 else None
            loop.names_epochs = loop.counter is not None
        elif stored:
            if len(offsets) == stored.count(name):
                loop.counter, loop.recounts = name, tuple(offsets[1:])
            heading = [
                name
                for each, line in zip(self._instructions[:first], self._lines, strict=False)
                if line == loop.line and _LOAD.fullmatch(each.opname)
                for name in _names_of(each)
            ]
            loop.names_epochs = bool(_EPOCH.fullmatch(stored[0])) or any(map(_EPOCH_COUNT.fullmatch, heading))


def _names_of(instruction: dis.Instruction) -> tuple[str, ...]:
    """From 3.13 on, one instruction may name two variables."""
    return instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)


def _stored_by(instruction: dis.Instruction) -> tuple[str, ...]:
    return _names_of(instruction)[: 1 if "LOAD" in instruction.opname else None]

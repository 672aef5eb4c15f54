"""Reads as much of LLVM's textual IR as the rules in guards.py need."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

VALUE = r"[%@][-\w.$]+"
DEFINITION = re.compile(r"^define [^@\n]*@([-\w.$]+)(\(.*)\{\n((?s:.*?))^\}", re.M)
PLACE = re.compile(r"^(!\d+) = (?:distinct )?!DI(?:Location|LexicalBlock\w*|Subprogram)\((.*)\)$", re.M)
FILE = re.compile(r'^(!\d+) = !DIFile\(filename: "([^"]*)"', re.M)


@dataclass
class Block:
    name: str
    instructions: list[str] = field(default_factory=list)
    predecessors: list["Block"] = field(default_factory=list, repr=False)


@dataclass
class Function:
    name: str
    by_value: set[str]
    """Its struct parameters."""
    blocks: list[Block]
    definitions: dict[str, str]

    def objects(self, pointer: str) -> set[str]:
        """The globals, parameters, allocas and loaded pointers that a pointer may be derived from."""
        found, seen, waiting = set(), set(), [pointer]
        while waiting:
            name = waiting.pop()
            if name in seen:
                continue
            seen.add(name)
            made = self.definitions.get(name, "")
            if made.startswith(("getelementptr", "addrspacecast")):
                waiting += pointers_in(made)[:1]
            elif made.startswith("select"):
                waiting += pointers_in(made)
            elif made.startswith("phi"):
                waiting += re.findall(rf"\[ [^%@]*({VALUE})[^%]*%[-\w.$]+ \]", made)
            else:
                found.add(name)
        return found


def pointers_in(instruction: str) -> list[str]:
    """Its operands that are pointers; of a constant expression, the global within it."""
    return re.findall(rf"\bptr (?:[\w ]|\([\w ]*\))*?({VALUE})", instruction)


def functions_of(module: str) -> Iterator[Function]:
    for name, parameters, body in DEFINITION.findall(module):
        blocks: dict[str, Block] = {}
        # A switch has a line for each case.
        for line in re.sub(r"\n(?:    |  \])", " ", body).splitlines():
            if label := re.match(r"([-\w.$]+):", line):
                block = blocks[label[1]] = Block(label[1])
            elif line.strip():
                block.instructions.append(line.strip())
        for block in blocks.values():
            for target in re.findall(r"label %([-\w.$]+)", block.instructions[-1]):
                blocks[target].predecessors.append(block)
        results = (one.partition(" = ") for block in blocks.values() for one in block.instructions)
        yield Function(name, set(re.findall(rf"byval\([^)]*\)[^%]*({VALUE})", parameters)),
                       list(blocks.values()), {value: made for value, _, made in results})


class SourceMap:
    def __init__(self, module: str) -> None:
        self.files = dict(FILE.findall(module))
        self.places = {node: dict(re.findall(r"(\w+): (!?\d+)", fields))
                       for node, fields in PLACE.findall(module)}

    def place_of(self, *instructions: str) -> str:
        """As file:line, for the first of the instructions that has a line."""
        for node in re.findall(r"!dbg (!\d+)", " ".join(instructions)):
            place = self.places[node]
            if place["line"] != "0":
                return f"{self.files[self.places[place['scope']]['file']]}:{place['line']}"
        return "an unknown line"

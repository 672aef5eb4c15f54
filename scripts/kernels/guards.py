"""Finds the stores that LLVM's OpenMP pass gets wrong in a tile kernel, which no CPU build shows.

On a GPU every thread of a team runs the code around the lane loops. The pass *guards* each store there
that it cannot prove to be private: thread 0 alone makes it, with a barrier after it and none before.
That is sound only for a variable that the pass has moved to shared memory, and only if no thread can
still be about to read the old value.
"""

import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from build import ROOT
from llvm_ir import Block, Function, SourceMap, functions_of, pointers_in

LATE_PASS = "-Xclang -mllvm -Xclang -openmp-opt-disable"
BARRIER = re.compile(r"call void @__kmpc_(barrier|parallel_51)")
SHARED = re.compile(r"@(.*)_shared[.\d]*")


def written_pointer(instruction: str) -> str | None:
    if instruction.startswith("store"):
        return pointers_in(instruction)[-1]
    writes = re.search(r"@llvm\.mem(cpy|move|set)|= (atomicrmw|cmpxchg) ", instruction)
    return pointers_in(instruction)[0] if writes else None


def read_pointers(instruction: str) -> list[str]:
    if re.search(r"@llvm\.mem(cpy|move)", instruction):
        return pointers_in(instruction)[1:]
    reads = re.search(r"= load |\bcall [^@]*@(?!llvm\.)", instruction)
    return pointers_in(instruction) if reads else []


def guarded_stores(function: Function) -> Iterator[tuple[Block, str, set[str]]]:
    """Each with the objects that it may write."""
    for block in function.blocks:
        for instruction in block.instructions if block.name.startswith("region.guarded") else ():
            if pointer := written_pointer(instruction):
                yield block, instruction, function.objects(pointer)


def private_stores(module: str) -> Iterator[str]:
    """For the module as the pass leaves it. Later passes dissolve these stores."""
    places = SourceMap(module)
    for function in functions_of(module):
        for _, store, objects in guarded_stores(function):
            if objects & function.by_value:
                yield (f"{places.place_of(store)}: {function.name} assigns to a struct parameter, "
                       "which only thread 0 would do; copy the parameter to a local first")
            elif not all(map(SHARED.fullmatch, objects)):
                yield (f"{places.place_of(store)}: {function.name} stores through a pointer outside "
                       "the lane loops, which only thread 0 would do; put the store in a lane loop")


def since_last_barrier(block: Block) -> Iterator[str]:
    """The instructions that may run between the last barrier and the start of a block."""
    seen, waiting = set(), list(block.predecessors)
    while waiting:
        earlier = waiting.pop()
        if earlier.name in seen:
            continue
        seen.add(earlier.name)
        for instruction in reversed(earlier.instructions):
            if BARRIER.search(instruction):
                break
            yield instruction
        else:
            waiting += earlier.predecessors


def never_changes(function: Function, variable: str) -> bool:
    """Whether all stores give it one value, which is fixed before the kernel's first loop."""
    stored = {re.sub(r"^store \S+ |, ptr .*", "", store)
              for _, store, objects in guarded_stores(function) if variable in objects}
    made = function.definitions.get(min(stored), "")
    if made.startswith("addrspacecast"):
        made = function.definitions.get(pointers_in(made)[0], "")
    return len(stored) == 1 and (not made or made.startswith("alloca"))


def racing_stores(module: str) -> Iterator[str]:
    """For the optimized module, in which a tile's functions are part of their kernel."""
    places = SourceMap(module)
    for function in functions_of(module):
        for block, store, objects in guarded_stores(function):
            for earlier in since_last_barrier(block):
                read = {name for one in read_pointers(earlier) for name in function.objects(one)}
                changed = (name for name in read & objects if not never_changes(function, name))
                for shared in filter(None, map(SHARED.fullmatch, changed)):
                    yield (f"{places.place_of(store, *block.instructions)}: '{shared[1]}' is shared by "
                           "the team, and changes while a late thread may still read it; read it "
                           "only before the last lane loop, and give the lanes a copy of a counter")


def faults_in(compiler: list[str], source: Path) -> list[str]:
    """The compiler's flags are those of a GPU build. That runs the pass only when it links; here it
    runs before inlining, where it can prove less."""
    compiler = shlex.split(shlex.join(compiler).replace(LATE_PASS, ""))
    done = subprocess.run(
        [*compiler, "-O3", "-gline-tables-only", "--offload-device-only", "-S", "-emit-llvm", "-w",
         "-fno-discard-value-names", "-mllvm", "-print-after=openmp-opt", str(source), "-o", "-"],
        cwd=ROOT, text=True, capture_output=True)
    if done.returncode or "IR Dump After" not in done.stderr:
        return [f"{source}: Clang did not run its OpenMP pass\n{done.stderr[-2000:]}"]
    return sorted({*private_stores(done.stderr), *racing_stores(done.stdout)})

"""kernel_report.py TARGET: how each kernel of an NVIDIA build will run, from what its link left behind.

It fails if a kernel is not SPMD, spills registers, or keeps its variables on the device's heap.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MODES = {1: "generic", 2: "SPMD", 3: "SPMD"}
PROPERTIES = re.compile(
    r"Function properties for (__omp_offloading_\w+)\n\s*(\d+) bytes stack frame, (\d+) bytes spill "
    r"stores.*\n.*Used (\d+) registers(?:.*?(\d+) bytes smem)?")
# The third byte of a kernel's environment is its execution mode.
ENVIRONMENT = re.compile(r"(__omp_offloading_\w+)_kernel_environment\[\d+\] = \{(\d+)")
FUNCTION = re.compile(r"^[^\n]*\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^;{]*\{(.*?)^\}",
                      re.M | re.S)


@dataclass(frozen=True, order=True)
class Kernel:
    name: str
    mode: str
    registers: int
    spilled: int
    local: int
    shared: int
    uses_heap: bool

    def is_sound(self) -> bool:
        return self.mode == "SPMD" and not self.spilled and not self.uses_heap


def heap_users(ptx: str) -> set[str]:
    """The functions that globalize a variable, or call one that does."""
    bodies = dict(FUNCTION.findall(ptx))
    callees = {name: set(re.findall(r"call(?:\.uni)?\s+(?:\([^)]*\),\s*)?([\w$]+)", body))
               for name, body in bodies.items()}
    users = {"__kmpc_alloc_shared", "malloc"}
    while more := {name for name, called in callees.items() if called & users} - users:
        users |= more
    return users


def kernels_of(image: Path) -> list[Kernel]:
    module, ptx = image.name.split(".")[0], image.read_text()
    modes = {name: MODES[int(word) >> 16 & 0xFF] for name, word in ENVIRONMENT.findall(ptx)}
    on_heap = heap_users(ptx)
    found = [Kernel(re.sub(r"__omp_offloading_\w+?_\w+?_(\w+)_l(\d+)\w*", rf"{module}/\1:\2", name),
                    modes[name], int(registers), int(spilled), int(local), int(shared or 0),
                    name in on_heap)
             for name, local, spilled, registers, shared in PROPERTIES.findall(
                 image.with_name(f"{module}.log").read_text())]
    if len(found) != len(modes):
        sys.exit(f"ptxas describes {len(found)} of the {len(modes)} kernels")
    return sorted(found)


def main() -> None:
    images = sorted((ROOT / "build" / sys.argv[1] / "images").glob("*.s"))
    kernels = [kernel for image in images for kernel in kernels_of(image)]
    if not kernels:
        sys.exit("the build holds no kernels")
    row = "{:44}{:>8}{:>10}{:>9}{:>8}{:>8}{:>6}".format
    print(row("function:line", "mode", "registers", "spilled", "local", "shared", "heap"))
    for k in kernels:
        print(row(k.name, k.mode, k.registers, k.spilled, k.local, k.shared, "yes" * k.uses_heap))
    unsound = [k.name for k in kernels if not k.is_sound()]
    if unsound:
        sys.exit(f"would be slow: {', '.join(unsound)}; Clang's remarks are in images/*.log")
    print(f"all {len(kernels)} kernels are SPMD, with no spills and no heap; sizes are in bytes")


if __name__ == "__main__":
    main()

"""Checks, with no GPU, what could make a GPU build fail when it meets one.

check_build.py TARGET looks at build/TARGET/kerndeck and at the sources of its kernels.
"""

import re
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build import ROOT, compiler_of, kernel_sources, output_of

EM_CUDA, EM_AMDGPU = 190, 224
LOADABLE_CUBIN_ABI = 7
KERNEL = re.compile(r"^define [^@\n]*@(__omp_offloading_\w+?_l\d+)\((.*)\)[^()\n]*\{$", re.M)


def image_problems(target: str) -> list[str]:
    """LLVM 19's runtime reads only cubins of ELF ABI version 7, with the architecture in e_flags."""
    binary = (ROOT / "build" / target / "kerndeck").read_bytes()
    wanted = EM_CUDA if target.startswith("sm_") else EM_AMDGPU
    starts = [found.start() for found in re.finditer(b"\x7fELF", binary)
              if struct.unpack_from("<H", binary, found.start() + 18)[0] == wanted]
    if not starts:
        return [f"the executable holds no {target} image"]
    headers = {(binary[at + 8], struct.unpack_from("<I", binary, at + 48)[0]) for at in starts}
    return [f"a cubin has ABI version {abi} and flags {flags:#x}, which LLVM 19 cannot load"
            for abi, flags in headers
            if wanted == EM_CUDA and (abi, flags & 0xFF) != (LOADABLE_CUBIN_ABI, int(target[3:]))]


def kernel_arguments(compiler: list[str], source: Path, side: str) -> dict[str, list[str]]:
    code = output_of(*compiler, "-O0", "-g0", "-S", "-emit-llvm", "-fno-discard-value-names", "-w",
                     f"--offload-{side}-only", source, "-o", "-")
    # A device kernel takes the launch's environment first. Digits only make a name unique.
    return {name: [argument.rstrip("0123456789") for argument in re.findall(r"%([\w.]+)", arguments)
                   if argument != "dyn_ptr"]
            for name, arguments in KERNEL.findall(code)}


def argument_problems(compiler: list[str], source: Path) -> tuple[int, list[str]]:
    """Arguments are matched by position, so both passes must list the same ones in one order."""
    host, device = (kernel_arguments(compiler, source, side) for side in ("host", "device"))
    problems = [f"{source}: {name} takes {host.get(name)} on the host but {device.get(name)} on "
                "the device" for name in sorted({*host, *device})
                if host.get(name) != device.get(name)]
    return len(host), problems if host else [f"{source}: no kernel was found"]


def main() -> None:
    target = sys.argv[1]
    compiler = compiler_of(target)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda source: argument_problems(compiler, source), kernel_sources()))
    problems = image_problems(target) + [line for _, lines in results for line in lines]
    if problems:
        sys.exit("\n".join(problems))
    print(f"{target}: the images are loadable, and host and device agree on the arguments of "
          f"{sum(count for count, _ in results)} kernels")


if __name__ == "__main__":
    main()

"""tidy.py BUILD FILE...: runs clang-tidy on each source file, CUDA included.

Headers are checked through the sources that include them. A plugin's NVRTC kernels are left out,
since they compile only with generated code; the tests compile those.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = list[str]

# Clang's CUDA wrapper includes this header of cuRAND's, which nothing here uses.
UNUSED_CUDA_HEADER = "curand_mtgp32_kernel.h"
# Its stand-in declares what that wrapper leaves out.
MISSING_INTRINSICS = "template <class T> __device__ void __stwb(T*, T);\n"


def preprocessor_flags(command: str) -> Flags:
    """What of a gcc or nvcc command line decides the meaning of the source."""
    words = shlex.split(command.replace("-isystem=", "-isystem "))
    return [
        word
        for previous, word in zip(words, words[1:])
        if word.startswith(("-D", "-I", "-isystem", "-fopenmp")) or previous == "-isystem"
    ]


def built_sources(build: Path) -> dict[Path, Flags]:
    built = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        merged = file.parent.name == "Unity"
        for name in re.findall(r'#include "(.*)"', file.read_text()) if merged else [file]:
            built[Path(name)] = preprocessor_flags(entry["command"])
    return built


def cache_entry(build: Path, name: str) -> str:
    lines = (build / "CMakeCache.txt").read_text().splitlines()
    return next((line.split("=", 1)[1] for line in lines if line.startswith(name + ":")), "")


def ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def toolchain_flags(build: Path) -> Flags:
    """Points clang at the headers of the compiler that did the build."""
    compiler = cache_entry(build, "CMAKE_CXX_COMPILER")
    gcc = Path(ask(compiler, "-print-libgcc-file-name")).parent
    sysroot = ask(compiler, "-print-sysroot") or "/"
    # CMake leaves out of command lines the folders that the compiler searches anyway.
    implicit = [cache_entry(build, "KERNELPIPE_DLPACK_DIR"), f"{gcc}/include"]
    return [f"--gcc-install-dir={gcc}", f"--sysroot={sysroot}"] + [
        f"-idirafter{folder}" for folder in implicit
    ]


def language_flags(source: Path, cuda_headers: Path, stubs: str) -> Flags:
    if source.suffix == ".c":
        return ["-std=c11"]
    if source.suffix == ".cpp":
        return ["-std=c++20"]
    return [
        *("-std=c++20", "-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_90a", "-nocudalib"),
        *(f"--cuda-path={cuda_headers.parent}", "-Wno-unknown-cuda-version", f"-idirafter{stubs}"),
    ]


def findings(source: Path, flags: Flags) -> str:
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", str(source), "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"{source}: failed"


def findings_of_each(sources: list[Path], flags: Flags) -> list[str]:
    """Reads a folder's sources as one file, since their headers take most of the time.

    Only if that fails are they read singly, which gives true places and forgives clashing names.
    """
    if len(sources) > 1:
        with tempfile.NamedTemporaryFile(suffix=sources[0].suffix) as joined:
            Path(joined.name).write_bytes(b"\n".join(path.read_bytes() for path in sources))
            if not findings(Path(joined.name), [*flags, f"-iquote{sources[0].parent}"]):
                return []
    return [found for source in sources if (found := findings(source, flags))]


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    sources = [
        Path(name).resolve() for name in sys.argv[2:] if name.endswith((".c", ".cpp", ".cu"))
    ]
    built = built_sources(build)
    plugins = Path("plugins").resolve()
    sources = [path for path in sources if path in built or plugins not in path.parents]
    # Templates, examples and fuzzers are built apart; they get the paths of the whole project.
    folders = {flag.removeprefix("-I") for flags in built.values() for flag in flags if "/" in flag}
    folders.discard(str(Path("core/sdk/emulator").resolve()))  # its stand-ins for CUDA's headers
    everything = [f"-isystem{folder}" for folder in sorted(folders) if Path(folder).is_dir()]
    cuda_headers = next(Path(folder) for folder in folders if Path(folder, "cuda.h").exists())
    toolchain = toolchain_flags(build)

    with tempfile.TemporaryDirectory() as stubs:
        Path(stubs, UNUSED_CUDA_HEADER).write_text(MISSING_INTRINSICS)
        alike: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
        for source in sources:
            flags = built.get(source, everything) + language_flags(source, cuda_headers, stubs)
            alike[source.parent, (*flags, *toolchain)].append(source)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            groups = pool.map(findings_of_each, alike.values(), [list(flags) for _, flags in alike])
            faults = [found for group in groups for found in group]
    print(*faults, f"clang-tidy: {len(sources) - len(faults)} of {len(sources)} files are clean")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

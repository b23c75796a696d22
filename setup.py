"""Compile every module that has a .pxd beside it. Without a C compiler the same source runs as Python."""

import os
import shutil
from pathlib import Path

import Cython
from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add rounds differently from Python, and both builds must give the same results.
FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-plt"]
LIBRARIES = [] if os.name == "nt" else ["m"]  # unlinked, exp and log bind to glibc's oldest, slower versions
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # the annotations are for mypy; C types come from the .pxd
    "infer_types": True,
    "initializedcheck": False,
    "auto_pickle": False,
}
# Cython's support for typed arrays is most of a module's C, so it is compiled once for all of them.
RUNTIME = "deciban._cython_runtime"
# These are all in their .pxd. Cython loses one if two have the same name, even in different packages.
INLINED = "raw", "flat"
JOBS = os.cpu_count() or 1

sources = {
    ".".join(pxd.with_suffix("").parts[1:]): pxd.with_suffix(".py")
    for root in ("stream", "connectors")
    for pxd in sorted(Path(root).rglob("*.pxd"))
    if pxd.stem not in INLINED
}
sources[RUNTIME] = Path("_cython_runtime.c")  # generated


def lasting_headers(cache):
    """Cython's cache goes by the paths of its own headers too, and each isolated build has others."""
    copy = Path(f"{cache}-headers-{Cython.__version__}")
    if not copy.exists():
        shutil.copytree(Path(Cython.__file__).with_name("Includes"), copy)
    return [str(copy)]


if __name__ == "__main__":  # Cython's workers import this file
    cache = os.environ.get("CYTHON_CACHE_DIR", False)
    extensions = cythonize(
        [
            Extension(name, [str(source)], extra_compile_args=FLAGS, libraries=LIBRARIES)
            for name, source in sources.items()
        ],
        include_path=["stream", "connectors", *(lasting_headers(cache) if cache else [])],
        build_dir="build/cython",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=RUNTIME,
        nthreads=JOBS,
        cache=cache,
    )
    for extension in extensions:
        extension.optional = True
    setup(ext_modules=extensions, options={"build_ext": {"parallel": JOBS}})

"""Builds the kernels. Everything else about the package is in pyproject.toml."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("src/spinney/core")
# Fused multiply-adds would round differently on the vector and the portable path.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
FLAGS += ["-fvisibility=hidden", "-Wno-psabi"]
# For `make sanitize`.
EXTRA_FLAGS = os.environ.get("SPINNEY_FLAGS", "").split()
# One build then serves Python 3.11 and later. A free-threaded Python has no such API.
LIMITED = not sysconfig.get_config_var("Py_GIL_DISABLED")
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}


def extension(source: Path) -> Extension:
    """`name.pyx`, with the C files under the folder `name_c` beside it."""
    folder = source.with_name(f"{source.stem}_c")
    headers = {*CORE.glob("*.h"), *CORE.glob("*/*.h"), *source.parent.glob("*_c/**/*.h")}
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        sources=[str(path) for path in [source, *sorted(folder.rglob("*.c"))]],
        depends=[str(path) for path in sorted(headers)],
        include_dirs=[str(CORE)],
        extra_compile_args=FLAGS + EXTRA_FLAGS,
        extra_link_args=EXTRA_FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] * LIMITED,
        py_limited_api=LIMITED,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(CORE.rglob("*.pyx"))],
        build_dir="build/cython",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
    ),
    options={
        "build_ext": {"parallel": os.cpu_count()},
        "bdist_wheel": {"py_limited_api": "cp311"} if LIMITED else {},
    },
)

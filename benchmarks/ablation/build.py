"""A temporary copy of deciban with one edit, of which only the edited module is compiled again."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import deciban
import deciban_connectors

PACKAGE, CHECKOUT = Path(deciban.__file__).parent, Path(__file__).parents[2]
CONNECTORS = Path(deciban_connectors.__file__).parents[1]  # the model cimports from it


@contextmanager
def edited(edit):
    """Gives the environment in which a process imports the copy. With no edit it is as installed."""
    with tempfile.TemporaryDirectory() as folder:
        package = shutil.copytree(PACKAGE, Path(folder, "deciban"), ignore=shutil.ignore_patterns("*.c"))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(CONNECTORS), str(CHECKOUT)])}
        if edit:
            source = edit.path(package)
            source.write_text(edit.applied(PACKAGE))
            if built := [*source.parent.glob(f"{source.stem}.*.so")]:
                built[0].unlink()  # or it could pass for up to date
                command = [sys.executable, "-m", __name__, source.relative_to(folder)]
                run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
                if run.returncode:
                    sys.exit(run.stdout + run.stderr)
        yield environment


def compile_in_place(source):
    from Cython.Build import cythonize
    from setuptools import Extension, setup

    from setup import DIRECTIVES, FLAGS, RUNTIME

    module = Extension(".".join(source.with_suffix("").parts), [str(source)], extra_compile_args=FLAGS)
    modules = cythonize([module], compiler_directives=DIRECTIVES, shared_utility_qualified_name=RUNTIME)
    setup(ext_modules=modules, packages=[], script_args=["build_ext", "--inplace"])


if __name__ == "__main__":
    compile_in_place(Path(sys.argv[1]))

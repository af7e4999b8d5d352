"""Builds a wheel of a package that is installed as editable, and so has no files to repack."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import Distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

SHOWN_ERROR_LINES = 15
# setuptools would otherwise work in the source's `build/`, and pack whatever an earlier build left
# there, including files that have since been deleted.
SETUPTOOLS_CONFIG = """\
[build]
build_base = {folder}
[egg_info]
egg_base = {folder}
"""


def editable_source(package: Distribution | None) -> Path:
    """Return the folder that pip recorded for an editable install, or raise `ValueError`."""
    record = package.read_text("direct_url.json") if package else None
    origin = json.loads(record or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        raise ValueError("the code that is running was not installed by pip")
    return Path(url2pathname(urlsplit(origin["url"]).path))


def _run_pip_wheel(source: Path, scratch: Path) -> Path:
    print(f"Building a wheel from the editable install in {source}", file=sys.stderr)
    build_folder = scratch / "build"
    build_folder.mkdir()
    config = scratch / "setuptools.cfg"
    config.write_text(SETUPTOOLS_CONFIG.format(folder=build_folder), encoding="utf-8")
    flags = ["--no-deps", "--quiet", "--wheel-dir", str(scratch)]
    process = subprocess.run(
        [sys.executable, "-P", "-m", "pip", "wheel", *flags, str(source)],
        env=os.environ | {"DIST_EXTRA_CONFIG": str(config)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode != 0:
        last_lines = process.stderr.strip().splitlines()[-SHOWN_ERROR_LINES:]
        raise ValueError("\n  ".join([f"pip could not build one from {source}:", *last_lines]))
    (wheel,) = scratch.glob("*.whl")
    return wheel


def _require_running_code(files: Mapping[str, Path], defined_class: type, source: Path) -> None:
    """Raise `ValueError` unless the wheel's files include every loaded module of the package.

    An editable install also imports a subpackage that the package's settings leave out of a wheel.
    """
    top_level = defined_class.__module__.partition(".")[0]
    for module_name, module in sorted(sys.modules.copy().items()):
        if module_name.partition(".")[0] != top_level:
            continue
        path = Path(getattr(module, "__file__", None) or "")
        if path.suffix != ".py":
            continue
        name = module_name.replace(".", "/")
        name += "/__init__.py" if path.name == "__init__.py" else ".py"
        if name not in files:
            raise ValueError(
                f"the one built from {source} lacks {name}, so check the packages that its "
                "pyproject.toml lists"
            )
        if files[name].read_bytes() != path.read_bytes():
            raise ValueError(f"the one built from {source} has other code than {path}, which runs")


@contextmanager
def build_wheel(source: Path, defined_class: type) -> Iterator[dict[str, Path]]:
    """Build the wheel of a source folder, and yield its unpacked files by name, but for RECORD.

    Raise `ValueError` if it cannot be built, or if it lacks the code behind `defined_class`.
    """
    with TemporaryDirectory() as scratch:
        with ZipFile(_run_pip_wheel(source, Path(scratch))) as wheel:
            files = {
                name: Path(wheel.extract(name, Path(scratch, "unpacked")))
                for name in wheel.namelist()
                if not name.endswith(("/", ".dist-info/RECORD"))
            }
        _require_running_code(files, defined_class, source)
        yield files

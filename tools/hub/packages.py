"""Collects the code that a push publishes: the builder's source, and a recipe's wheels.

Only the files that an installed package lists as its own are published, so that a private file
beside the builder is never uploaded.
"""

import base64
import csv
import hashlib
import inspect
import io
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from email import message_from_bytes
from importlib.metadata import Distribution, distributions
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo, is_zipfile

from synthsets._core.registry import distribution_of
from synthsets.builder import CorpusBuilder
from synthsets.hub.editable import build_wheel, editable_source
from synthsets.loading.recipes import WHEEL_PATH

NOT_IN_WHEEL = re.compile(
    r"\.\./.*|/.*"  # files outside site-packages, such as commands
    r"|.*\.pyc"
    # Installers add other files to `.dist-info`, and some of those hold local paths.
    r"|[^/]+\.dist-info/"
    r"(?!(METADATA|WHEEL|entry_points\.txt|top_level\.txt|licenses/.+|(LICEN[CS]E|NOTICE).*)$).*"
)
# A regular file with the permissions rw-r--r--. Zip keeps a Unix mode in the upper 16 bits.
ZIP_FILE_ATTRIBUTES = 0o100644 << 16


def _installed_package(name: str) -> Distribution | None:
    """Return the package as an installer recorded it.

    This skips the `.egg-info` that pip leaves in a source folder, which Python finds first when it
    runs there.
    """
    installed = (package for package in distributions(name=name) if package.read_text("RECORD"))
    return next(installed, None)


def _installed_files(package: Distribution | None, defined_class: type) -> dict[str, Path]:
    """Return the package's files, by their names in its wheel.

    Return none if they do not include the source of `defined_class`, as in an editable install.
    """
    if package is None:
        return {}
    files = {
        file.as_posix(): Path(str(file.locate()))
        for file in package.files or ()
        if not NOT_IN_WHEEL.fullmatch(file.as_posix())
    }
    return files if Path(inspect.getfile(defined_class)) in files.values() else {}


def builder_files(corpus: type[CorpusBuilder]) -> dict[str, Path]:
    """Return the builder's source files, by their names in a repo.

    They go in a subfolder, because `datasets` refuses a repo that has a Python file of the repo's
    own name at the top.
    """
    module = Path(inspect.getfile(corpus))
    package = _installed_package(distribution_of(corpus.NAME).name)
    paths = _installed_files(package, corpus).values() or [module]
    return {
        f"builder/{path.name}": path
        for path in sorted(paths)
        if path.parent == module.parent and path.suffix in (".py", ".json")
    }


def _compatibility_tag(wheel_metadata: bytes) -> str:
    """Return the tag for a wheel's file name, such as "py2.py3-none-any", from its WHEEL file."""
    tags = [tag.split("-") for tag in message_from_bytes(wheel_metadata).get_all("Tag", [])]
    # The three fields are the Python versions, the ABIs and the platforms.
    fields = [".".join(sorted(set(values))) for values in zip(*tags, strict=True)]
    return "-".join(fields)


def _record_file(contents: Mapping[str, bytes], record_name: str) -> bytes:
    """Return a wheel's RECORD, which lists the digest and size of every other file."""
    record = io.StringIO()
    writer = csv.writer(record)
    for name, content in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        writer.writerow([name, f"sha256={digest}", len(content)])
    writer.writerow([record_name, "", ""])
    return record.getvalue().encode()


def _repack_wheel(files: Mapping[str, Path]) -> tuple[str, bytes]:
    """Return the name and content of a wheel of these files. The same files give the same bytes."""
    contents = {name: path.read_bytes() for name, path in sorted(files.items())}
    metadata_name = next(name for name in contents if re.fullmatch(r"[^/]+\.dist-info/WHEEL", name))
    name_and_version = metadata_name.removesuffix(".dist-info/WHEEL")
    tag = _compatibility_tag(contents[metadata_name])
    record_name = f"{name_and_version}.dist-info/RECORD"
    contents[record_name] = _record_file(contents, record_name)
    wheel = io.BytesIO()
    with ZipFile(wheel, "w") as archive:
        for name, content in contents.items():
            entry = ZipInfo(name)  # has a fixed date
            entry.external_attr = ZIP_FILE_ATTRIBUTES
            archive.writestr(entry, content, ZIP_DEFLATED)
    return f"wheels/{name_and_version}-{tag}.whl", wheel.getvalue()


def _normalize_name(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def wheel_package(name: str) -> str | None:
    """Return the package of a repo's file, or None if the file is not a wheel."""
    match = WHEEL_PATH.fullmatch(name)
    return _normalize_name(match["package"]) if match else None


def _required_packages(corpus: type[CorpusBuilder]) -> dict[str, type]:
    """Return the packages that a recipe's readers need, each with a class that it defines."""
    return {_normalize_name(distribution_of(corpus.NAME).name): corpus, "synthsets": CorpusBuilder}


def _make_wheel(name: str, defined_class: type) -> tuple[str, bytes]:
    """Return the name and content of a wheel that holds the package's running code."""
    package = _installed_package(name)
    if files := _installed_files(package, defined_class):
        return _repack_wheel(files)
    try:
        with build_wheel(editable_source(package), defined_class) as files:
            # Repacking drops the dates, so that an unchanged wheel is not uploaded again.
            return _repack_wheel(files)
    except ValueError as error:
        raise ValueError(
            f"a recipe's readers need a wheel of {name}, but {error}\nFix that, or make the wheel "
            "yourself, as with `pip wheel --no-deps FOLDER`, and push with --wheel FILE"
        ) from None


def collect_wheels(
    corpus: type[CorpusBuilder], wheel_paths: Iterable[str | os.PathLike[str]]
) -> dict[str, bytes]:
    """Return the user's wheels, and a new one for each required package that they lack."""
    wheels: dict[str, bytes] = {}
    packages = set()
    for wheel_path in wheel_paths:
        path = Path(wheel_path).expanduser()
        name = f"wheels/{path.name}"
        package = wheel_package(name)
        if package is None or not is_zipfile(path):
            raise ValueError(f"{path} is not a wheel; give a file that `pip wheel` made")
        if package in packages:
            raise ValueError(f"two of the wheels are of {package}; give one")
        packages.add(package)
        wheels[name] = path.read_bytes()
    for package, defined_class in _required_packages(corpus).items():
        if package not in packages:
            name, content = _make_wheel(package, defined_class)
            wheels[name] = content
    return wheels


def print_wheel_contents(wheels: Mapping[str, bytes]) -> None:
    """List every file that the wheels publish. The code of synthsets is only counted, by folder."""
    for name, content in wheels.items():
        files = [PurePosixPath(file) for file in ZipFile(io.BytesIO(content)).namelist()]
        counted = {
            file
            for file in files
            if file.is_relative_to("synthsets") and file.suffix in (".py", ".md")
        }
        counts = Counter(file.parent for file in counted)
        lines = [f"{folder}/ ({count} files)" for folder, count in sorted(counts.items())]
        lines += [str(file) for file in files if file not in counted]
        print(f"Readers of the repo get all of {name}:", *lines, sep="\n  ", file=sys.stderr)

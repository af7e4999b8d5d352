"""The code that a push makes public: only files that an installed package lists as its own."""

import base64
import csv
import hashlib
import inspect
import io
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from email import message_from_bytes
from importlib.metadata import Distribution, distribution
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo, is_zipfile

from synthsets._core.registry import distribution_of
from synthsets.builder import CorpusBuilder
from synthsets.loading.recipes import WHEEL

# Installers add other files to `.dist-info`, and some of those hold local paths.
LEFT_OUT = re.compile(
    r"\.\./.*|/.*|.*\.pyc|[^/]+\.dist-info/"
    r"(?!(METADATA|WHEEL|entry_points\.txt|top_level\.txt|licenses/.+|(LICEN[CS]E|NOTICE).*)$).*"
)


def _installed_files(package: Distribution, member: type) -> dict[str, Path]:
    """By their names in its wheel; none if it is editable, as it then lists no sources."""
    if package.read_text("RECORD") is None:
        return {}
    kept = (file for file in package.files or () if not LEFT_OUT.fullmatch(file.as_posix()))
    files = {file.as_posix(): Path(str(file.locate())) for file in kept}
    return files if Path(inspect.getfile(member)) in files.values() else {}


def builder_files(corpus: type[CorpusBuilder]) -> dict[str, Path]:
    """In a subfolder: `datasets` refuses a repo with a script of its own name at the top."""
    module = Path(inspect.getfile(corpus))
    paths = _installed_files(distribution_of(corpus.NAME), corpus).values() or [module]
    return {
        f"builder/{path.name}": path
        for path in sorted(paths)
        if path.parent == module.parent and path.suffix in (".py", ".json")
    }


def _repacked(files: Mapping[str, Path]) -> tuple[str, bytes]:
    """A wheel's name and content. The same files give the same bytes."""
    contents = {name: path.read_bytes() for name, path in sorted(files.items())}
    about = next(name[:-6] for name in contents if re.fullmatch(r"[^/]+\.dist-info/WHEEL", name))
    tags = (
        tag.split("-") for tag in message_from_bytes(contents[f"{about}/WHEEL"]).get_all("Tag", [])
    )
    tag = "-".join(".".join(sorted(set(kind))) for kind in zip(*tags, strict=True))
    record, wheel = io.StringIO(), io.BytesIO()
    for name, content in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        csv.writer(record).writerow([name, f"sha256={digest}", len(content)])
    contents[f"{about}/RECORD"] = f"{record.getvalue()}{about}/RECORD,,\r\n".encode()
    with ZipFile(wheel, "w") as archive:
        for name, content in contents.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return f"wheels/{about.removesuffix('.dist-info')}-{tag}.whl", wheel.getvalue()


def _normalized(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def package_of(name: str) -> str | None:
    """Of a repo's file, if that is a wheel."""
    return _normalized(match["package"]) if (match := WHEEL.fullmatch(name)) else None


def packages_needed(corpus: type[CorpusBuilder]) -> dict[str, type]:
    """Each with a class that it defines."""
    return {_normalized(distribution_of(corpus.NAME).name): corpus, "synthsets": CorpusBuilder}


def wheels_for(
    corpus: type[CorpusBuilder], given: Iterable[str | os.PathLike[str]]
) -> dict[str, bytes]:
    """The wheels given; and unless they are among those, synthsets and the corpus's package."""
    wheels: dict[str, bytes] = {}
    for path in (Path(each).expanduser() for each in given):
        name = f"wheels/{path.name}"
        if not (package_of(name) and is_zipfile(path)):
            raise ValueError(f"{path} is no wheel; give a file that `pip wheel` made")
        if package_of(name) in map(package_of, wheels):
            raise ValueError(f"two of the wheels are of {package_of(name)}; give one")
        wheels[name] = path.read_bytes()
    for package, member in packages_needed(corpus).items():
        if package in map(package_of, wheels):
            continue
        if files := _installed_files(distribution(package), member):
            wheels.update([_repacked(files)])
        else:
            warnings.warn(
                f"{package} is not installed from a wheel, as when it is editable, so this push "
                "adds none for readers to install; make one with `pip wheel --no-deps FOLDER`, "
                "and push again with --wheel FILE",
                stacklevel=4,
            )
    return wheels


def announce(wheels: Mapping[str, bytes]) -> None:
    """Name every file in the wheels, but for synthsets' own, which are counted by folder."""
    for name, content in wheels.items():
        files = [PurePosixPath(file) for file in ZipFile(io.BytesIO(content)).namelist()]
        ours = Counter(file.parent for file in files if file.is_relative_to("synthsets"))
        lines = [f"{folder}/ ({count} files)" for folder, count in sorted(ours.items())]
        lines += [str(file) for file in files if file.parent not in ours]
        print(f"Readers of the repo get all of {name}:", *lines, sep="\n  ", file=sys.stderr)

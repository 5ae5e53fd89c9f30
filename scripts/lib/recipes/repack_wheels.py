"""Packs this interpreter's installed packages as wheels, into the folder given."""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import Distribution, distributions
from pathlib import Path

INSTALLER_FILES = {"INSTALLER", "REQUESTED", "RECORD", "direct_url.json"}


def describe(root: Path, name: str, version: str, tag: str) -> Path:
    """Gives the tree a wheel's minimal metadata, and returns its folder."""
    info = root / f"{name}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-{tag}\n")
    return info


def stage_uv(root: Path) -> None:
    """conda-forge ships uv as bare programs."""
    programs = Path(sysconfig.get_path("scripts"))
    version = subprocess.check_output([programs / "uv", "--version"], text=True).split()[1]
    info = describe(root, "uv", version, sysconfig.get_platform().replace("-", "_"))
    scripts = info.with_suffix(".data") / "scripts"
    scripts.mkdir(parents=True)
    for name in ("uv", "uvx"):
        shutil.copy(programs / name, scripts)


def stage_egg(dist: Distribution, root: Path) -> None:
    """conda-forge ships setuptools with egg metadata, which lists no installed files."""
    info = describe(root, dist.name, dist.version, "any")
    (info / "entry_points.txt").write_text(dist.read_text("entry_points.txt") or "")
    for package in (dist.read_text("top_level.txt") or "").split():
        shutil.copytree(Path(dist.locate_file(package)), root / package, ignore=shutil.ignore_patterns("__pycache__"))


def stage_wheel(dist: Distribution, root: Path) -> None:
    """Lays out the distribution's files under root as its wheel had them."""
    generated = {entry.name for entry in dist.entry_points}
    info = next(file.parent for file in dist.files or [] if file.name == "METADATA" and len(file.parts) == 2)
    for file in dist.files or []:
        source, target = Path(file.locate()), root / file
        if file.parts[0] == "..":
            if file.name in generated:
                continue
            source = Path(sysconfig.get_path("scripts"), file.name)
            target = root / info.with_suffix(".data") / "scripts" / file.name
        if source.is_file() and file.suffix != ".pyc" and file.name not in INSTALLER_FILES:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)


def pack(stage: Callable[[Path], None], folder: Path) -> None:
    with tempfile.TemporaryDirectory() as root:
        stage(Path(root))
        subprocess.run([sys.executable, "-m", "wheel", "pack", root, "--dest-dir", folder], check=True)


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    pack(stage_uv, folder)
    for dist in distributions():
        pack(partial(stage_wheel if dist.read_text("WHEEL") else stage_egg, dist), folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

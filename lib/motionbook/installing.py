"""Installation of missing requirements from a notebook, without upgrading installed packages. Requires only pip."""

import importlib
import re
import subprocess
import sys
from importlib import metadata, util

PINNED_PACKAGES = ("numpy", "torch")  # replacing either requires a kernel restart, and can break GPU support


def find_missing_requirements() -> list[str]:
    """Return the specifiers of motionbook's requirements that are not installed, excluding extras."""
    requirements = [
        requirement for requirement in metadata.requires("motionbook") or [] if "extra ==" not in requirement
    ]
    return [requirement for requirement in requirements if not _is_installed(requirement)]


def install_missing() -> None:
    """Install the missing requirements with pip, keeping `PINNED_PACKAGES` at their installed versions."""
    missing_requirements = find_missing_requirements()
    if not missing_requirements:
        return
    print("Installing", ", ".join(missing_requirements), flush=True)
    versions = {package: _get_installed_version(package) for package in PINNED_PACKAGES}
    pins = [f"{package}=={version}" for package, version in versions.items() if version]
    command = [sys.executable, "-m", "pip", "install", *missing_requirements, *pins]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        raise OSError(
            f"Cannot install {', '.join(missing_requirements)}: "
            f"pip exited with status {process.returncode}.\n{process.stderr}"
        )
    importlib.invalidate_caches()


def _is_installed(requirement: str) -> bool:
    """Return whether any version of the package in the specifier `requirement` is installed."""
    if requirement.startswith("opencv"):  # accept any OpenCV distribution: two would overwrite each other's files
        return util.find_spec("cv2") is not None
    return bool(_get_installed_version(re.split(r"[<>=]", requirement)[0]))


def _get_installed_version(package: str) -> str | None:
    """Return the version of `package`, or None if it is not installed."""
    return next((distribution.version for distribution in metadata.distributions(name=package)), None)

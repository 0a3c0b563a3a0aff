"""Lays out the Lambda layer or a function for `sam build`, for Linux on x86_64, from any machine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from errata.adapters.models.catalogue import GRANITE
from errata.errors import StartupError

ROOT = Path(__file__).parents[1]
UV = os.environ["UV"]  # the Makefile runs this with `uv run`, which sets it
PYTHON = "3.13"
PLATFORM = "x86_64-manylinux_2_34"  # Amazon Linux 2023
SERVICES = {"bedrock-agent-runtime", "bedrock-runtime", "dynamodb", "secretsmanager", "sqs"}
UNUSED = (
    "bin",
    "**/*.pyi",
    "aws_lambda_powertools/event_handler/openapi/swagger_ui/*.min.*",
    "numpy/**/tests",
    "numpy/_core/_simd.*.so",
    "numpy/f2py",
    "onnxruntime/capi/libonnxruntime.so*",  # the C API; the Python module holds its own copy
    "onnxruntime/quantization",
    "onnxruntime/tools",
    "onnxruntime/transformers",
)


def build_layer(target: Path) -> None:
    packages = target / "python"
    _install_requirements(packages)
    _prune(packages)
    _replace_sources_with_bytecode(packages)
    _copy(ROOT / "layers/core/errata", packages)
    _precompile(packages / "errata", "/opt/python/errata")
    shutil.copytree(GRANITE.folder(user_cache_path("errata") / "models"), target / "models" / GRANITE.name)


def build_function(target: Path) -> None:
    _copy(ROOT / "functions/errata_functions", target)
    _precompile(target, "/var/task")


def _install_requirements(target: Path) -> None:
    _uv(
        *("pip", "install", "--target", target, "--link-mode", "copy", "--only-binary", ":all:"),
        *("--python", sys.executable, "--python-version", PYTHON, "--python-platform", PLATFORM),
        *("--requirements", ROOT / "requirements/layer.txt", "--excludes", ROOT / "requirements/layer-excludes.txt"),
    )


def _prune(packages: Path) -> None:
    other_services = [path for path in packages.glob("botocore/data/*") if path.is_dir() and path.name not in SERVICES]
    for path in [*other_services, *(path for pattern in UNUSED for path in packages.glob(pattern))]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _replace_sources_with_bytecode(packages: Path) -> None:
    """The libraries' sources would take 18 of Lambda's 250 MB. Tracebacks still name their files and lines."""
    _precompile(packages, "/opt/python", "-b")
    for source in list(packages.rglob("*.py")):
        source.unlink()


def _copy(package: Path, target: Path) -> None:
    shutil.copytree(package, target / package.name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def _precompile(folder: Path, deployed_at: str, *options: str) -> None:
    """Lambda's code is read-only, so without this every cold start compiles it. Zip files lose exact times."""
    _uv(
        *("run", "--no-project", "--python", PYTHON, "python", "-m", "compileall", "-q", "-f", "-j", "0"),
        *("--invalidation-mode", "unchecked-hash", "-d", deployed_at, *options, folder),
    )


def _uv(*arguments: str | Path) -> None:
    subprocess.run([UV, "--quiet", *arguments], check=True)


if __name__ == "__main__":
    try:
        {"layer": build_layer, "function": build_function}[sys.argv[1]](Path(sys.argv[2]))
    except StartupError as error:
        sys.exit(error.message)

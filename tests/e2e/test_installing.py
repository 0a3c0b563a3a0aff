"""Errata as users get it: installed away from the checkout, and run as the README prints it."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import mcp
import pytest

from tests.support.needs import missing
from tests.support.server import Server, environment

ROOT = Path(__file__).parents[2]
SHIPPED = ["pyproject.toml", "README.md", "LICENSE", "layers", "functions", "cli", "docs"]
UV = Path(sys.executable).with_name("uv")
NEIGHBOURS = ["langchain", "litellm", "llama-index", "transformers"]
IMPORT_EVERYTHING = """
import importlib, pkgutil
for package in map(importlib.import_module, ["errata", "errata_functions", "errata_cli"]):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
"""


def run(*command, **options):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def readme_example():
    """Each command of the first console block, with what it is shown to print."""
    block = re.search(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    steps = [step.partition("\n") for step in block.split("$ ")[1:]]
    return [(shlex.split(command)[1:], shown.strip()) for command, _, shown in steps]


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


async def agents_lookup(errata, url, question):
    async with mcp.Client(
        mcp.StdioServerParameters(command=str(errata), args=["mcp"], env={"ERRATA_URL": url})
    ) as agent:
        return (await agent.call_tool("lookup", {"question": question})).structured_content["answer"]


def test_it_resolves_beside_other_packages_and_holds_none_of_them_back():
    def newest(*also):
        command = [UV, "pip", "compile", "--python", sys.executable, "--no-header", "--no-annotate", "-", *also]
        pins = run(*command, input="\n".join(NEIGHBOURS)).split()
        return [pin for pin in pins if pin.partition("==")[0] in NEIGHBOURS]

    alone = newest()
    assert len(alone) == len(NEIGHBOURS)
    assert newest(ROOT / "pyproject.toml") == alone


@pytest.mark.parametrize(("origin", "versions"), [("wheel", "lowest-direct"), ("git", "highest")])
def test_the_readmes_example_works_from_an_installed_copy_and_after_a_restart(source, tmp_path, origin, versions):
    if origin == "wheel":
        run(UV, "build", "--out-dir", tmp_path / "dist", source)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        if not shutil.which("git"):
            missing("git is not installed")
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "test"]):
            run(*git, *step)
        package = f"git+{source.as_uri()}"
    run(UV, "venv", "--python", sys.executable, tmp_path / "env")
    python = tmp_path / "env/bin/python"
    # Named beside the package, its dependencies count as direct ones.
    run(UV, "pip", "install", "--python", python, "--resolution", versions, package, "-r", source / "pyproject.toml")
    shutil.rmtree(source)
    run(python, "-c", IMPORT_EVERYTHING, cwd=tmp_path)

    errata = tmp_path / "env/bin/errata"
    server = Server(tmp_path / "server", [], {"admin_token": None}, [errata]).start()

    def check(arguments, shown):
        printed = run(errata, *arguments, env=environment(url=server.url, data_dir=server.data), cwd=tmp_path)
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed.strip(), re.DOTALL), printed

    try:
        token = (server.data / "admin-token").read_text().strip()
        for step in readme_example():
            check(*step)
            server.wait_for_index(token)
        assert server.send("GET", "/", token=None).status == 200
        (tmp_path / "faq.csv").write_text("Вопрос;Ответ\nСколько стоит доставка?;Доставка бесплатная.\n", "cp1251")
        check(["import", "faq.csv"], "…1 created…")
        check(["export", "faq.xlsx"], "…: 2.")
        assert asyncio.run(agents_lookup(errata, server.url, "Сколько стоит доставка?")) == "Доставка бесплатная."
        assert server.stop() == 0
        server.start()
        check(*next(step for step in readme_example() if "[verified" in step[1]))
    finally:
        server.stop(kill=True)


@pytest.mark.parametrize("platform", ["x86_64-apple-darwin", "aarch64-apple-darwin"])
def test_sam_build_needs_nothing_that_an_older_mac_has_no_wheel_for(platform):
    machine = ("--python-version", "3.13", "--python-platform", platform, "--only-binary", ":all:")
    macos_13 = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    assert "onnxruntime" not in run(UV, "pip", "compile", *machine, ROOT / "requirements/build.txt", env=macos_13)

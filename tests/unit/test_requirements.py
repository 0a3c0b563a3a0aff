import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
DECLARED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
RANGES = {requirement.name: requirement.specifier for requirement in map(Requirement, DECLARED)}


def pins(*files):
    lines = [
        line.partition("#")[0] for file in files for line in (ROOT / "requirements" / file).read_text().split("\n")
    ]
    return {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, filter(str.strip, lines))}


def test_every_dependency_has_a_range_with_two_ends():
    assert [name for name, ends in RANGES.items() if {end.operator for end in ends} - {"!="} != {">=", "<"}] == []


def test_every_dependency_is_pinned_within_its_range():
    pinned = pins("layer.txt", "cli.txt")
    assert pinned.keys() == RANGES.keys()
    assert [name for name, version in pinned.items() if version not in RANGES[name]] == []

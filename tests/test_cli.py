import re
import subprocess
import sys

import pytest
import typer

import unbraid
from unbraid import _core, cli


def command_paths(command, path=()):
    children = getattr(command, "commands", {})
    if not children:
        yield path
    for name, child in children.items():
        yield from command_paths(child, (*path, name))


@pytest.mark.parametrize("path", list(command_paths(typer.main.get_command(cli.app))), ids=" ".join)
def test_every_command_shows_an_example(run_cli, path):
    assert f"unbraid {' '.join(path)} " in run_cli(*path, "--help").stdout.partition("Example:")[2]


def test_help_imports_nothing_heavy():
    printed = subprocess.check_output([sys.executable, "-c", "import sys, unbraid.cli; print(*sys.modules)"], text=True)
    assert not {"numpy", "pandas", "matplotlib", "rich"} & set(printed.split())


@pytest.mark.kernel
def test_version_names_the_build_in_use(run_cli):
    assert run_cli("--version").stdout == f"unbraid {unbraid.__version__} ({_core.instruction_set} kernels)\n"
    assert _core.instruction_set.replace("-", "_") in _core.ica.__name__
    assert _core.instruction_set.replace("-", "_").replace("v4", "v3") in _core.ancestry.__name__


def test_the_demo_recovers_what_it_planted_and_writes_both_reports(run_cli, tmp_path):
    printed = run_cli("demo", "--out", tmp_path, "--threads", 1).stdout
    assert float(re.search(r"([\d.]+)% of sites are painted right", printed)[1]) > 90
    assert int(re.search(r"(\d+) are found", printed)[1]) >= 9
    for half, kind in ("ancestry", unbraid.ancestry.Painting), ("ica", unbraid.ica.Decomposition):
        assert isinstance(unbraid.load(tmp_path / half), kind)
        assert "<figure>" in (tmp_path / half / "report.html").read_text(encoding="utf-8")
    assert "--force" in run_cli("demo", "--out", tmp_path, status=2).stderr

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from unbraid.cli import main

os.environ["MPLBACKEND"] = "Agg"

settings.register_profile(
    "unbraid", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("unbraid")


@pytest.fixture(scope="session")
def shared_data():
    if not os.environ.get("UNBRAID_DATA"):
        pytest.skip("needs real data: set UNBRAID_DATA to the folder that holds oase/ and precise/")
    return Path(os.environ["UNBRAID_DATA"]).resolve()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(capfd):
    """Run `unbraid ARGUMENTS` in this process, and check its exit status."""

    def run(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stopped.value.code or 0, *capfd.readouterr())
        assert outcome.status == status, outcome.stderr
        return outcome

    return run


@pytest.fixture(scope="session")
def start_cluster():
    """Start two Dask worker processes on loopback. Use as `with start_cluster() as cluster`."""
    from distributed import LocalCluster

    return lambda: LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, processes=True, dashboard_address=None
    )


@pytest.fixture
def open_page():
    """Open an HTML file in headless Chromium. The test fails if a script does, or if the page asks for the network."""
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if executable is None:
        pytest.skip("needs Chromium on the PATH")
    faults = []

    def open_file(path):
        page = browser.new_page(offline=True)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        page.goto(Path(path).as_uri())
        return page

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable) as browser:
        yield open_file
    assert faults == []

"""The first two commands that a newcomer runs."""

import tempfile
from collections.abc import Iterator

from harness import UNBRAID, Row, main, measure_command


def rows() -> Iterator[Row]:
    seconds = measure_command(*UNBRAID, "--help", repeats=5).wall_seconds
    yield Row("`unbraid --help`", f"{seconds:.2f} s", "0.3 s", seconds < 0.3)
    with tempfile.TemporaryDirectory() as folder:
        used = measure_command(*UNBRAID, "demo", "--out", folder, "--quiet")
    yield Row("`unbraid demo`", str(used), "30 s", used.wall_seconds < 30)


if __name__ == "__main__":
    main(rows())

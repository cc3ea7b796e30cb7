import os
from dataclasses import replace

import pytest

import unbraid
from ancestry.paintings import assert_same, files_of
from unbraid import InputError
from unbraid.ancestry import batches, paint, read_cohort
from unbraid.ancestry.model import fitting
from unbraid.ancestry.store import FolderStore


@pytest.fixture(scope="module")
def cohort(study):
    return read_cohort(**study.keywords(target="T"))


@pytest.fixture(scope="module")
def local_files(cohort, tmp_path_factory):
    out = tmp_path_factory.mktemp("local") / "result"
    paint(cohort, out=out, paths=3, threads=1, report=False)
    return files_of(out)


@pytest.fixture(scope="module")
def client(start_cluster):
    with start_cluster() as cluster, cluster.get_client() as client:
        yield client


@pytest.mark.parametrize(("threads", "size"), [(1, 1), (2, 4), (8, 6)])
def test_threads_and_batches_change_nothing(cohort, local_files, threads, size, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "batch_size", lambda cohort, posterior: size)
    paint(cohort, out=tmp_path / "result", paths=3, threads=threads, report=False)
    assert files_of(tmp_path / "result") == local_files


def test_workers_read_their_own_targets_and_write_the_same_files(client, study, run_cli, tmp_path, monkeypatch):
    study.write_eigenstrat(tmp_path / "study")
    monkeypatch.chdir(tmp_path)  # the workers stay where they were
    arguments = *study.arguments(input="study.geno", target="T", paths=3), "--no-report"
    run_cli(*arguments, "--out", "local")
    run_cli(*arguments, "--out", "remote", "--scheduler", client.scheduler.address)
    assert files_of(tmp_path / "remote") == files_of(tmp_path / "local")
    assert unbraid.load("remote").record.settings["cluster"]


def test_many_populations_are_fitted_in_parts_to_the_same_result(client, cohort, monkeypatch):
    apart = replace(cohort, targets=tuple(replace(target, population=target.name) for target in cohort.targets))
    together = paint(apart, threads=1)
    monkeypatch.setattr(fitting, "_MOST_TARGETS_FITTED", 2)
    assert_same(paint(apart, threads=2), together)
    assert_same(paint(apart, scheduler=client), together)


def test_a_cluster_can_send_the_tables_back(client, cohort, painting):
    assert_same(paint(cohort, paths=3, scheduler=client), painting)


def test_a_worker_killed_while_writing_changes_nothing(client, cohort, local_files, tmp_path):
    marker, parent, reader = tmp_path / "killed", os.getpid(), cohort.target_reader

    class FatalReader:
        def calls(self, samples):
            if os.getpid() != parent and 4 in samples and not marker.exists():
                marker.touch()
                staging = next(tmp_path.glob(".result*/result"))
                (staging / "half.unfinished").write_text("PAR1")
                os._exit(1)
            return reader.calls(samples)

    fatal = replace(cohort, target_reader=FatalReader())
    paint(fatal, out=tmp_path / "result", paths=3, scheduler=client, report=False)
    assert marker.exists()
    assert files_of(tmp_path / "result") == local_files


def test_a_worker_without_the_folder_says_so(painting, tmp_path):
    with pytest.raises(InputError, match="all workers share"):
        FolderStore(tmp_path / "elsewhere").write("tracts", 0, painting.store.read("tracts", 0))

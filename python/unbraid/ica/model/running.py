"""Run the chains in rounds.

A task takes a chain's state and returns the next one, and touches nothing else. So the same code runs on threads and
on a cluster, a lost task can run again, and between two tasks the work can be saved or interrupted.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from unbraid.errors import InputError
from unbraid.executor import Executor
from unbraid.ica.model.blas import one_blas_thread
from unbraid.ica.model.chain_run import ChainRun
from unbraid.ica.model.problem import Problem
from unbraid.ica.model.recording import record
from unbraid.ica.model.warmup import AdaptiveChain
from unbraid.progress import progress

# Multiplications in one task: about three seconds' worth, which is the most that Ctrl-C loses.
TASK_WORK = 7e10
# Rebuilding a chain from its state costs about as much as a sweep.
FEWEST_TASK_SWEEPS, MOST_TASK_SWEEPS = 20, 200


@dataclass(frozen=True)
class _Task:
    number: int
    run: ChainRun
    until: int
    threads: int


def run_chains(
    problem: Problem, runs: list[ChainRun], executor: Executor, after_round: Callable[[], None], quiet: bool
) -> None:
    """Take every chain to its last sweep. `runs` is updated in place, so it holds the work so far at any moment."""
    sweeps = problem.settings.sweeps
    with progress("Sampling", sum(sweeps - run.sweeps for run in runs), quiet) as advance:
        while unfinished := [number for number, run in enumerate(runs) if run.sweeps < sweeps]:
            threads = executor.threads_per_task(len(unfinished))
            tasks = [_next_task(problem, number, runs[number], threads) for number in unfinished]
            for task, later in zip(tasks, executor.map(_run_task, tasks, problem), strict=True):
                advance(later.sweeps - task.run.sweeps)
                runs[task.number] = runs[task.number].followed_by(later)
                task.run.state.clear()  # or the executor would hold every chain twice until the round ends
            after_round()


def _next_task(problem: Problem, number: int, run: ChainRun, threads: int) -> _Task:
    genes, samples = problem.values.shape
    settings = problem.settings
    sweep_work = 2 * genes * problem.ceiling * (samples + problem.ceiling)
    length = int(np.clip(TASK_WORK / sweep_work, FEWEST_TASK_SWEEPS, MOST_TASK_SWEEPS))
    until = min(run.sweeps + length, settings.warmup if run.sweeps < settings.warmup else settings.sweeps)
    return _Task(number, ChainRun(run.state, run.sums), until, threads)


@contextmanager
def _refusing_overflow() -> Iterator[None]:
    try:
        yield
    except OverflowError as error:
        raise InputError(f"The table's values and the priors differ too much in size: {error}.") from error


def _run_task(problem: Problem, task: _Task) -> ChainRun:
    with one_blas_thread(), _refusing_overflow():
        if task.run.state:
            chain = AdaptiveChain.from_state(problem, task.number, task.run.state)
        else:
            chain = AdaptiveChain.start(problem, task.number)
        if task.until <= problem.settings.warmup:
            chain.warm_up(task.until, task.threads)
            return ChainRun(chain.state())
        sums, kept = record(chain, task.run.sums, task.until, task.threads)
        return ChainRun(chain.state(), sums, kept)

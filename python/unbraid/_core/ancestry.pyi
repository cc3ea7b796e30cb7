import numpy as np
from numpy.typing import NDArray

type _Floats = NDArray[np.float32]
type _Counts = NDArray[np.int32]
type _Indices = NDArray[np.int64]
type _Bytes = NDArray[np.uint8]
type _Observations = NDArray[np.int8] | _Floats  # calls, or likelihoods
type _Windows = tuple[_Indices, _Indices]  # site bounds, chromosome offsets
type _ConstantChain = tuple[_Floats, _Floats]  # start, transition matrix minus the identity
type _Chain = _ConstantChain | tuple[_Floats, _Floats, float, bool]  # proportions, Morgans, generations, haploid

TILE: int
LARGEST_COUNT: int
FREQUENCY_GRID: int

def log_likelihoods(emissions: _Floats, segments: _Indices, chain: _Chain, threads: int) -> NDArray[np.float64]: ...
def posteriors(emissions: _Floats, segments: _Indices, chain: _Chain, out: _Floats, threads: int) -> None: ...
def path(
    emissions: _Floats, segments: _Indices, chain: _Chain, seeds: NDArray[np.uint64] | None, out: _Bytes, threads: int
) -> None: ...
def basic_posteriors(
    genotypes: NDArray[np.int8],
    ancestral: _Counts,
    derived: _Counts,
    prior: tuple[float, float],
    segments: _Indices,
    chain: _ConstantChain,
    out: _Floats,
    threads: int,
) -> bool: ...
def window_bounds(cm: NDArray[np.float64], breaks: _Indices, span: float) -> _Indices: ...
def shared_frequency(
    ancestral: _Counts,
    derived: _Counts,
    polarised: NDArray[np.bool_],
    frequency: _Floats,
    log_weights: _Floats,
    log_rising: _Floats,
    threads: int,
) -> _Floats: ...
def frequency_evidence(
    observations: _Observations,
    error: float,
    ancestral: _Counts,
    derived: _Counts,
    shared: _Floats,
    concentration: _Floats,
    windows: _Windows,
    threads: int,
) -> tuple[_Floats, _Bytes]: ...
def phase(calls: NDArray[np.int8], forget: _Floats, windows: _Windows, threads: int) -> _Bytes: ...
def copying_evidence(
    observations: _Observations,
    error: float,
    codes: _Bytes,
    panels: _Indices,
    redraw: _Floats,
    shared: _Floats,
    miscopy: float,
    weight: float,
    windows: _Windows,
    threads: int,
) -> tuple[_Floats, _Bytes]: ...
def weigh_evidence(
    evidence: _Floats, observed: _Bytes, within: _Floats, decay: _Floats, strength: float, discount: float, threads: int
) -> NDArray[np.float64]: ...
def sum_over_sites(posterior: _Floats, bounds: _Indices, cuts: _Indices) -> NDArray[np.float64]: ...

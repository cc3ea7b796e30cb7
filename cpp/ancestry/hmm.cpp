#include "ancestry/hmm.hpp"

#include "ancestry/emissions.hpp"
#include "ancestry/pieces.hpp"
#include "ancestry/sweep.hpp"

namespace unbraid::ancestry {
namespace {

// Calls body(sweep, batch) for every batch; each worker keeps one sweep and its buffers.
template <class Space, class Transition, class Emissions, class Body>
void run_batches(Space space, const Transition& transition, const Emissions& emissions,
                 std::span<const Segment> segments, const Workers& workers, Body&& body) {
  const std::vector<Batch> batches = make_batches(segments);
  if (batches.empty()) return;
  // This thread makes them all, since its scratch memory lasts until the next call and a new thread's would not.
  std::vector<Sweep<Space, Transition, Emissions>> sweeps;
  while (sweeps.size() < std::min(workers.threads(), batches.size())) {
    sweeps.emplace_back(space, transition, emissions, batches[0].length(), workers);
  }
  workers.for_each(batches.size(), [&](std::size_t task, std::size_t worker) {
    if (batches[task].length() > 0) body(sweeps[worker], batches[task]);
  });
}

template <class Body>
void run(const Hmm& hmm, const Workers& workers, Body&& body) {
  with_state_space(hmm.sources, [&](auto space) {
    const auto with_chain = [&](const auto& chain) {
      run_batches(space, make_transition(space, chain), StoredEmissions(space, hmm), hmm.segments, workers, body);
    };
    std::visit(with_chain, hmm.chain);
  });
}

// SplitMix64's output at a given place in its sequence, as a number in [0, 1).
double uniform(std::uint64_t seed, std::uint64_t place) {
  std::uint64_t x = seed + (place + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((x ^ (x >> 31)) >> 11) * 0x1p-53;
}

}  // namespace

void log_likelihoods(const Hmm& hmm, double* out, std::size_t tiles, const Workers& workers) {
  run(hmm, workers, [&](auto& sweep, const Batch& batch) {
    sweep.log_likelihoods(batch, [&](std::size_t tile, std::size_t lane, double value) {
      out[batch.index[lane] * tiles + tile] = value;
    });
  });
}

void posteriors(const Hmm& hmm, float* out, const Workers& workers) {
  run(hmm, workers,
      [&](auto& sweep, const Batch& batch) { sweep.posteriors(batch, sweep.fresh_ends(), out, hmm.steps); });
}

void viterbi(const Hmm& hmm, std::uint8_t* out, const Workers& workers) {
  const auto best = [](const Segment&, std::size_t, std::span<const float> weights) {
    return static_cast<std::uint8_t>(std::ranges::max_element(weights) - weights.begin());
  };
  run(hmm, workers,
      [&](auto& sweep, const Batch& batch) { sweep.template trace<Combine::kMax>(batch, out, hmm.steps, best); });
}

void sample_path(const Hmm& hmm, const std::uint64_t* seeds, std::uint8_t* out, const Workers& workers) {
  const auto draw = [&](const Segment& segment, std::size_t step, std::span<const float> weights) {
    double left = uniform(seeds[segment.target], step) * std::accumulate(weights.begin(), weights.end(), 0.0);
    std::uint8_t state = 0;
    while (state + 1u < weights.size() && (left -= weights[state]) >= 0) ++state;
    return state;
  };
  run(hmm, workers,
      [&](auto& sweep, const Batch& batch) { sweep.template trace<Combine::kSum>(batch, out, hmm.steps, draw); });
}

bool basic_posteriors(const CalledGenotypes& data, std::span<const Segment> segments, const ConstantChain& chain,
                      float* out, const Workers& workers) {
  std::atomic<bool> in_range = true;
  with_state_space(data.counts.sources, [&](auto space) {
    const auto for_batches = [&](std::span<const Segment> parts, auto&& body) {
      run_batches(space, make_transition(space, chain), CalledEmissions(space, data, in_range), parts, workers, body);
    };
    Pieces pieces(segments, chain.start);
    if constexpr (space.kCapacity <= kMostSourcesCut) {
      if (pieces.cut()) {
        for_batches(pieces.all(),
                    [&](auto& sweep, const Batch& batch) { pieces.record(batch, sweep.transfer(batch)); });
        pieces.join();
      }
    }
    for_batches(pieces.all(), [&](auto& sweep, const Batch& batch) {
      sweep.posteriors(batch, pieces.ends(batch, sweep.fresh_ends()), out, data.counts.sites);
    });
  });
  return in_range;
}

}  // namespace unbraid::ancestry

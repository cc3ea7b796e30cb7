// Evidence: the log-likelihood of each window of a target's sites under each state, as [targets, windows, states].
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ancestry/genotype.hpp"
#include "common/parallel.hpp"

namespace unbraid::ancestry {

inline constexpr std::size_t kMaxWindowSites = 5;
inline constexpr std::size_t kFrequencyGrid = 16;

// Runs of at most kMaxWindowSites neighbouring sites, which are the steps of the HMM.
struct Windows {
  std::span<const std::int64_t> bounds;   // window w holds the sites bounds[w]..bounds[w + 1]
  std::span<const std::int64_t> offsets;  // chromosome c holds the windows offsets[c]..offsets[c + 1]

  std::size_t size() const { return bounds.size() - 1; }
  std::size_t chromosomes() const { return offsets.size() - 1; }
};

// Cuts before each site in `breaks`, and wherever a window would span more than `span` cM. Returns the bounds.
std::vector<std::int64_t> cut_windows(std::span<const double> cm, std::span<const std::int64_t> breaks, double span);

// The ancestral population's frequency x lies on a grid, and each source's is Beta(c x, c (1 - x)).
struct FrequencyGrid {
  const float* frequency;    // [kFrequencyGrid], symmetric about 1/2
  const float* log_weights;  // [2, kFrequencyGrid]: at unpolarised and at polarised sites
  const float* log_rising;   // [sources, counts, kFrequencyGrid]: log of c x (c x + 1) ... (c x + count - 1)
  std::size_t counts;
};

// Writes the posterior mean and standard deviation of x to out[sites, 2].
void shared_frequency(const SourceCounts& counts, const std::uint8_t* polarised, const FrequencyGrid& grid, float* out,
                      const Workers& workers);

struct FrequencyModel {
  SourceCounts counts;
  const float* shared;         // [sites, 2], from shared_frequency
  const float* concentration;  // [sources], c above
};

struct EvidenceArrays {
  float* evidence;         // [targets, windows, states]
  std::uint8_t* observed;  // [targets, windows]: how many of the sites have data
};

using WindowLikelihoods = std::span<const ByGenotype<Lanes>>;

// Treats the sites as independent.
void frequency_evidence(const Observations& data, const FrequencyModel& model, const Windows& windows,
                        const EvidenceArrays& out, const Workers& workers);

// Linkage weights: window w counts
//   1 / (discount + within[w] * (n[w] - 1) + strength * sum over v != w of n[v] * decay(w, v)),
// where n is its observed sites and decay(w, v) is the product of `decay` from w to v.
struct Linkage {
  std::span<const float> within;  // [windows]
  const float* decay;             // [windows], from each window to the next
  float strength, discount;
};

// Weights the evidence and turns it, in place, into emissions whose largest is 1 in each window. Adds the logarithm of
// what it divided by to log_scale[targets].
void weigh_evidence(float* evidence, const std::uint8_t* observed, std::size_t targets, std::size_t states,
                    const Linkage& linkage, double* log_scale, const Workers& workers);

// Runs a model of the windows along each chromosome, for kLanes targets at a time. make() starts one, and
// model(window, the likelihoods of its sites, out) writes the window's evidence for each state.
template <class Make>
void gather_evidence(const Observations& data, const Windows& windows, std::size_t states, const EvidenceArrays& out,
                     const Workers& workers, Make&& make) {
  const std::size_t groups = (data.targets + kLanes - 1) / kLanes;
  workers.for_each(groups * windows.chromosomes(), [&](std::size_t task, std::size_t) {
    const std::size_t first_target = task % groups * kLanes, count = std::min(kLanes, data.targets - first_target);
    const std::size_t begin = windows.offsets[task / groups], end = windows.offsets[task / groups + 1];
    const Batch batch = Batch::of_targets(first_target, count, begin, end);
    ObservationStream stream(data, Batch::of_targets(first_target, count, windows.bounds[begin], windows.bounds[end]));
    auto model = make();
    std::vector<Lanes> tile(kTile * states);
    std::array<ByGenotype<Lanes>, kMaxWindowSites> likelihoods;
    for (std::size_t first = 0; first < batch.length(); first += kTile) {
      if (first % (16 * kTile) == 0) workers.checkpoint();
      const Rows<std::uint8_t> observed = batch.tile(out.observed, windows.size(), 1, first);
      for (std::size_t step = 0; step < observed.size[0]; ++step) {
        const std::size_t window = begin + first + step, sites = windows.bounds[window + 1] - windows.bounds[window];
        IntLanes seen{};
        for (std::size_t site = 0; site < sites; ++site) {
          const auto& [none, one, two] = likelihoods[site] = stream.next();
          seen -= (none != one) | (one != two);
        }
        Lanes* evidence = &tile[step * states];
        model(window, WindowLikelihoods(likelihoods.data(), sites), evidence);
        for (std::size_t s = 0; s < states; ++s) evidence[s] = seen == 0 ? Lanes{} : evidence[s];
        for (std::size_t lane = 0; lane < count; ++lane) observed.data[lane][step] = seen[lane];
      }
      deinterleave(tile.data(), batch.tile(out.evidence, windows.size(), states, first));
    }
  });
}

}  // namespace unbraid::ancestry

// The ancestry HMM. Steps outside the given segments are left untouched in every output.
#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "ancestry/genotype.hpp"
#include "ancestry/transitions.hpp"
#include "common/parallel.hpp"

namespace unbraid::ancestry {

using Chain = std::variant<ConstantChain, PulseChain>;

struct Hmm {
  const float* emissions;  // [targets, steps, states]
  std::size_t steps, sources;
  std::span<const Segment> segments;
  Chain chain;
};

// out[segment, tile] is the log-likelihood of kTile steps given the earlier ones; `tiles` is the length of a row.
void log_likelihoods(const Hmm& hmm, double* out, std::size_t tiles, const Workers& workers);

// `out` is [targets, steps, states].
void posteriors(const Hmm& hmm, float* out, const Workers& workers);

// `out` is [targets, steps].
void viterbi(const Hmm& hmm, std::uint8_t* out, const Workers& workers);

// Draws one path for each target from the posterior, with that target's seed.
void sample_path(const Hmm& hmm, const std::uint64_t* seeds, std::uint8_t* out, const Workers& workers);

// The basic model's data, whose emissions are computed as the recursion needs them.
struct CalledGenotypes {
  const std::int8_t* genotypes;  // [targets, sites]: 0, 1, 2, or -1 for missing
  SourceCounts counts;
  float ancestral_prior, derived_prior;
};

inline constexpr std::uint32_t kLargestCount = 1'000'000'000;

// Returns whether all genotypes and counts were in range. A pass of its own to find that out would add a tenth.
bool basic_posteriors(const CalledGenotypes& data, std::span<const Segment> segments, const ConstantChain& chain,
                      float* out, const Workers& workers);

}  // namespace unbraid::ancestry

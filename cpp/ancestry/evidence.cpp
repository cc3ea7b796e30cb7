#include "ancestry/evidence.hpp"

#include <cmath>

#include "ancestry/states.hpp"

namespace unbraid::ancestry {
namespace {

constexpr float kLeastLikelihood = 1e-36f;
constexpr float kLeastLogEmission = -46;  // no window may rule a state out by more than 1e20 to 1

// Multiplies each state's `product` by its emission at one site.
template <class Space>
[[gnu::flatten]] void include_site(Space space, const FrequencyModel& model, std::size_t site,
                                   const ByGenotype<Lanes>& likelihood, Lanes* __restrict product) {
  const float mean = model.shared[2 * site], deviation = model.shared[2 * site + 1];
  const float* c = model.concentration;
  const auto counts = [&](std::size_t k) {
    const std::size_t cell = site * space.sources() + k;
    return AlleleCounts<float>{static_cast<float>(model.counts.ancestral[cell]) + c[k] * (1 - mean),
                               static_cast<float>(model.counts.derived[cell]) + c[k] * mean};
  };
  space.for_each([&](std::size_t s, std::size_t k, std::size_t l) {
    const auto [weights, total] = two_alleles(counts(k), counts(l), k == l);
    const float shared = c[k] * c[l] * deviation * deviation;  // doubt about x makes the two alleles more alike
    const ByGenotype<float> expected{weights.none + shared, weights.one - 2 * shared, weights.two + shared};
    product[s] *= emission(expected, likelihood) * (1 / total);
  });
}

// The weights of one target's windows.
void linkage_weights(const std::uint8_t* observed, const Linkage& linkage, std::vector<float>& weights) {
  const std::size_t count = linkage.within.size();
  weights.resize(count);
  // Both sums stop short of the denormal numbers, which are slow.
  float before = 0, after = 0;
  for (std::size_t w = 0; w < count; ++w) {
    weights[w] = before;
    before = before * linkage.decay[w] + (observed[w] * linkage.decay[w] + 1e-12f);
  }
  for (std::size_t w = count; w-- > 0;) {
    const float neighbours = weights[w] + after * linkage.decay[w];
    after = after * linkage.decay[w] + (observed[w] + 1e-12f);
    weights[w] = 1 / (linkage.discount + linkage.within[w] * static_cast<float>(std::max(observed[w] - 1, 0)) +
                      linkage.strength * neighbours);
  }
}

}  // namespace

std::vector<std::int64_t> cut_windows(std::span<const double> cm, std::span<const std::int64_t> breaks, double span) {
  std::vector<std::int64_t> bounds;
  auto next_break = breaks.begin();
  for (std::int64_t site = 0; site < std::ssize(cm); ++site) {
    bool cut = bounds.empty() || site - bounds.back() == kMaxWindowSites || cm[site] - cm[bounds.back()] > span;
    for (; next_break != breaks.end() && *next_break <= site; ++next_break) cut = true;
    if (cut) bounds.push_back(site);
  }
  bounds.push_back(std::ssize(cm));
  return bounds;
}

void shared_frequency(const SourceCounts& counts, const std::uint8_t* polarised, const FrequencyGrid& grid, float* out,
                      const Workers& workers) {
  using Grid = Eigen::Array<float, kFrequencyGrid, 1>;
  using Row = Eigen::Map<const Grid>;
  constexpr std::size_t kChunk = 16384;
  const Grid frequency = Row(grid.frequency);
  workers.for_each((counts.sites + kChunk - 1) / kChunk, [&](std::size_t chunk, std::size_t) {
    for (std::size_t site = chunk * kChunk; site < std::min((chunk + 1) * kChunk, counts.sites); ++site) {
      Grid log_weight = Row(grid.log_weights + (polarised[site] != 0) * kFrequencyGrid);
      for (std::size_t k = 0; k < counts.sources; ++k) {
        const auto rising = [&](const std::int32_t* count) {
          return Row(grid.log_rising + (k * grid.counts + count[site * counts.sources + k]) * kFrequencyGrid);
        };
        log_weight += rising(counts.derived) + rising(counts.ancestral).reverse();
      }
      const Grid weight = (log_weight - log_weight.maxCoeff()).max(kLeastLogEmission).exp();
      const float scale = 1 / weight.sum(), mean = (weight * frequency).sum() * scale;
      out[2 * site] = mean;
      out[2 * site + 1] = std::sqrt((weight * (frequency - mean).square()).sum() * scale);
    }
  });
}

void frequency_evidence(const Observations& data, const FrequencyModel& model, const Windows& windows,
                        const EvidenceArrays& out, const Workers& workers) {
  with_state_space(model.counts.sources, [&](auto space) {
    const auto multiply = [&](std::size_t window, WindowLikelihoods likelihoods, Lanes* evidence) {
      std::fill_n(evidence, space.size(), broadcast(1));
      std::size_t site = windows.bounds[window];
      for (const auto& likelihood : likelihoods) include_site(space, model, site++, likelihood, evidence);
      for (std::size_t s = 0; s < space.size(); ++s) evidence[s] = log(max(evidence[s], broadcast(kLeastLikelihood)));
    };
    gather_evidence(data, windows, space.size(), out, workers, [&] { return multiply; });
  });
}

void weigh_evidence(float* evidence, const std::uint8_t* observed, std::size_t targets, std::size_t states,
                    const Linkage& linkage, double* log_scale, const Workers& workers) {
  const std::size_t count = linkage.within.size();
  std::vector<std::vector<float>> weights(workers.threads());
  workers.for_each(targets, [&](std::size_t target, std::size_t worker) {
    linkage_weights(observed + target * count, linkage, weights[worker]);
    std::vector<Lanes> buffer(kTile * states / kLanes);
    float* shifted = reinterpret_cast<float*>(buffer.data());
    double total = 0;
    for (std::size_t first = 0; first < count; first += kTile) {
      float* tile = evidence + (target * count + first) * states;
      const std::size_t size = std::min(kTile, count - first);
      for (std::size_t w = 0; w < size; ++w) {
        const float weight = weights[worker][first + w], *row = tile + w * states;
        float best = row[0];
        for (std::size_t s = 1; s < states; ++s) best = std::max(best, row[s]);
        for (std::size_t s = 0; s < states; ++s) shifted[w * states + s] = weight * (row[s] - best);
        total += weight * best;
      }
      for (Lanes& values : buffer) values = exp(max(values, broadcast(kLeastLogEmission)));
      std::copy_n(shifted, size * states, tile);
    }
    log_scale[target] += total;
  });
}

}  // namespace unbraid::ancestry

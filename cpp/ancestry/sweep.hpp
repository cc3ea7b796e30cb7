// The forward-backward recursion, for any transition and any source of emissions.
//
// Forward:   filtered[t] = predicted[t] * emission[t], to any scale;  predicted[t + 1] = filtered[t] T.
// Backward:  posterior[t] = filtered[t] * T (posterior[t + 1] / predicted[t + 1]).
//
// This form of the backward pass needs neither the emissions nor any scaling. A lane that ends early is padded with
// emissions of 1, which change nothing before them.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "ancestry/batch.hpp"
#include "ancestry/states.hpp"
#include "common/parallel.hpp"
#include "common/scratch.hpp"

namespace unbraid::ancestry {

enum class Combine { kSum, kMax };  // over the previous state: forward probabilities, or Viterbi scores

template <class Space, class Transition, class Emissions>
class Sweep {
 public:
  using PerState = typename Space::PerState;

  // `longest` is the length of the longest batch to come.
  Sweep(Space space, Transition transition, Emissions emissions, std::size_t longest, const Workers& workers)
      : space_(space),
        transition_(std::move(transition)),
        emissions_(std::move(emissions)),
        workers_(workers),
        tile_(kTile * space.size()),
        history_tiles_(std::min(longest / kTile + 1, kHistoryBytes / (tile_.size() * sizeof(Lanes)))),
        history_(history_tiles_ * tile_.size() * sizeof(Lanes), alignof(Lanes)) {
    for (std::size_t s = 0; s < space.size(); ++s) floor_[s] = broadcast(transition_.start(s) > 0 ? kTiny : 0);
  }

  // Calls report(tile, lane, log-likelihood of that tile given the earlier ones).
  template <class Report>
  void log_likelihoods(const Batch& batch, Report&& report) {
    PerState predicted = start();
    Lanes before{};
    for (std::size_t tile = 0; tile < tile_count(batch); ++tile) {
      const IntLanes halvings = forward<Combine::kSum>(batch, tile, predicted, tile_.data());
      const Lanes after = log(space_.sum(predicted));
      for (std::size_t lane = 0; lane < batch.count; ++lane) {
        if (tile * kTile >= batch.segments[lane].length()) continue;
        report(tile, lane, halvings[lane] * std::numbers::ln2 + after[lane] - before[lane]);
      }
      before = after;
    }
  }

  // What lies beyond the ends of each lane's segment.
  struct Ends {
    PerState predicted;  // at its first step
    PerState later{};    // the posterior of the step after its last, in the lanes where the chain is `continued`
    IntLanes continued{};
  };

  Ends fresh_ends() const { return {start()}; }

  // Writes `out`, which is [targets, steps, states]. A continued segment must fill all the batch's tiles.
  void posteriors(const Batch& batch, Ends ends, float* out, std::size_t steps) {
    there_and_back<Combine::kSum>(batch, ends.predicted, [&](std::size_t first, const Lanes* filtered) {
      IntLanes continues = ends.continued;
      for (std::size_t lane = 0; lane < batch.count; ++lane)
        continues[lane] |= batch.segments[lane].length() > first + kTile;
      backward(filtered, continues, ends.later, batch.tile(out, steps, space_.size(), first));
    });
  }

  // The product of the steps' matrices, up to a factor: from the prediction at the first step to that after the last.
  [[gnu::flatten]] std::array<PerState, std::tuple_size_v<PerState>> transfer(const Batch& batch) {
    const std::size_t states = space_.size();
    std::array<PerState, std::tuple_size_v<PerState>> rows{};
    for (std::size_t s = 0; s < states; ++s) rows[s][s] = broadcast(transition_.start(s) > 0);
    Lanes scale = broadcast(1);
    for (std::size_t tile = 0; tile < tile_count(batch); ++tile) {
      load(batch, tile);
      for (std::size_t step = 0; step < kTile; ++step) {
        PerState emission, current;
        emissions_.at(step, emission);
        Lanes total{};
        for (std::size_t from = 0; from < states; ++from) {
          for (std::size_t s = 0; s < states; ++s) current[s] = rows[from][s] * (emission[s] * scale) + floor_[s];
          total += space_.sum(current);
          transition_.advance(step, current, rows[from]);
        }
        scale = inverse_power(exponent_bits(total));
      }
    }
    return rows;
  }

  // Writes a path to `out`, which is [targets, steps], from the last step to the first. choose(segment, step, weights)
  // picks a state, given each state's weight when the later part of the path is known.
  template <Combine kCombine, class Choose>
  void trace(const Batch& batch, std::uint8_t* out, std::size_t steps, Choose&& choose) {
    there_and_back<kCombine>(batch, start(), [&](std::size_t first, const Lanes* filtered) {
      const Rows<std::uint8_t> paths = batch.tile(out, steps, 1, first);
      for (std::size_t step = kTile; step-- > 0;) {
        for (std::size_t lane = 0; lane < batch.count; ++lane) {
          if (step >= paths.size[lane]) continue;
          const Segment& segment = batch.segments[lane];
          const bool is_last = first + step + 1 == segment.length();
          std::array<float, std::tuple_size_v<PerState>> weights;
          for (std::size_t s = 0; s < space_.size(); ++s) {
            const float onward = is_last ? 1.0f : transition_.entry(step, s, paths.data[lane][step + 1])[lane];
            weights[s] = filtered[step * space_.size() + s][lane] * onward;
          }
          const std::span<const float> used(weights.data(), space_.size());
          paths.data[lane][step] = choose(segment, segment.begin + first + step, used);
        }
      }
    });
  }

 private:
  // Forward values beyond this are computed again when they are needed.
  static constexpr std::size_t kHistoryBytes = 32 << 20;
  static constexpr float kTiny = 1e-32f, kSmallest = 1e-37f;

  static std::size_t tile_count(const Batch& batch) { return (batch.length() + kTile - 1) / kTile; }

  static IntLanes exponent_bits(Lanes values) { return std::bit_cast<IntLanes>(values) & (0xff << 23); }
  static Lanes inverse_power(IntLanes exponent) { return std::bit_cast<Lanes>((254 << 23) - exponent); }

  void load(const Batch& batch, std::size_t tile) {
    if (tile % 64 == 0) workers_.checkpoint();
    emissions_.load(batch, tile * kTile);
    transition_.load(batch, tile * kTile);
  }

  PerState start() const {
    PerState values{};
    for (std::size_t s = 0; s < space_.size(); ++s) values[s] = broadcast(transition_.start(s));
    return values;
  }

  // Runs forward, then calls visit(first step, filtered) for each tile from the last to the first, with that tile's
  // transitions loaded.
  template <Combine kCombine, class Visit>
  void there_and_back(const Batch& batch, PerState predicted, Visit&& visit) {
    const std::size_t tiles = tile_count(batch), tile_size = tile_.size();
    const std::size_t held = history_tiles_;
    auto* history = static_cast<Lanes*>(history_.data());
    const auto fill = [&](std::size_t begin, PerState& carried) {
      for (std::size_t tile = begin; tile < std::min(begin + held, tiles); ++tile) {
        forward<kCombine>(batch, tile, carried, history + (tile - begin) * tile_size);
      }
    };
    std::vector<PerState> restarts;
    for (std::size_t begin = 0; begin < tiles; begin += held) {
      restarts.push_back(predicted);
      fill(begin, predicted);
    }
    for (std::size_t stretch = restarts.size(); stretch-- > 0;) {
      const std::size_t begin = stretch * held;
      if (stretch + 1 < restarts.size()) fill(begin, restarts[stretch]);
      for (std::size_t tile = std::min(begin + held, tiles); tile-- > begin;) {
        transition_.load(batch, tile * kTile);
        visit(tile * kTile, history + (tile - begin) * tile_size);
      }
    }
  }

  // Fills `filtered` for one tile. Rescaling is by powers of two, which is exact and needs no division or logarithm;
  // the result counts the halvings. The scale joins the recursion a step late, so that nothing waits for it.
  template <Combine kCombine>
  [[gnu::flatten]] IntLanes forward(const Batch& batch, std::size_t tile, PerState& carried,
                                    Lanes* __restrict filtered) {
    const std::size_t states = space_.size();
    load(batch, tile);
    PerState predicted{}, current{};
    for (std::size_t s = 0; s < states; ++s) predicted[s] = carried[s];
    Lanes scale = broadcast(1);
    IntLanes exponents{};
    for (std::size_t step = 0; step < kTile; ++step, filtered += states) {
      emissions_.at(step, current);
      for (std::size_t s = 0; s < states; ++s) current[s] = predicted[s] * (current[s] * scale) + floor_[s];
      const IntLanes exponent = exponent_bits(space_.sum(current));
      scale = inverse_power(exponent);
      exponents += exponent >> 23;
      for (std::size_t s = 0; s < states; ++s) filtered[s] = current[s];
      if constexpr (kCombine == Combine::kSum) {
        transition_.advance(step, current, predicted);
      } else {
        advance_best(step, current, predicted);
      }
    }
    for (std::size_t s = 0; s < states; ++s) carried[s] = predicted[s] * scale;
    return exponents - 127 * static_cast<std::int32_t>(kTile);
  }

  void advance_best(std::size_t step, const PerState& current, PerState& predicted) const {
    for (std::size_t to = 0; to < space_.size(); ++to) {
      Lanes best = current[0] * transition_.entry(step, 0, to);
      for (std::size_t from = 1; from < space_.size(); ++from) {
        best = max(best, current[from] * transition_.entry(step, from, to));
      }
      predicted[to] = best;
    }
  }

  // Writes one tile's posteriors to `rows`. `carried` enters as the posterior of the step after the tile, in the lanes
  // whose segment `continues`; the others start here, however long their neighbours are.
  [[gnu::flatten]] void backward(const Lanes* filtered, IntLanes continues, PerState& carried, const Rows<float> rows) {
    const std::size_t states = space_.size();
    Lanes* __restrict out = tile_.data();
    PerState posterior{}, current{}, inverse{}, ratio{}, scratch{};
    // Copying state by state, rather than whole arrays, lets them stay in registers.
    const auto predict = [&](std::size_t step) {
      for (std::size_t s = 0; s < states; ++s) current[s] = filtered[step * states + s];
      transition_.advance(step, current, scratch);
      for (std::size_t s = 0; s < states; ++s) inverse[s] = 1 / max(scratch[s], broadcast(kSmallest));
    };
    predict(kTile - 1);
    for (std::size_t s = 0; s < states; ++s) posterior[s] = continues != 0 ? carried[s] : scratch[s];
    const Lanes scale = 1 / space_.sum(posterior);
    for (std::size_t s = 0; s < states; ++s) ratio[s] = posterior[s] * scale * inverse[s];
    for (std::size_t step = kTile; step-- > 0;) {
      if (step % kLanes == 0) prefetch(filtered, rows, step);
      predict((step - 1) % kTile);  // a step early, so that the recursion never waits for a division
      transition_.pull_back(step, ratio, scratch);
      for (std::size_t s = 0; s < states; ++s) {
        const Lanes own = filtered[step * states + s];
        ratio[s] = scratch[s] * (own * inverse[s]);
        posterior[s] = own * scratch[s];
      }
      const Lanes lost = 1 - space_.sum(posterior);  // to rounding, so small that no division is needed
      for (std::size_t s = 0; s < states; ++s) out[step * states + s] = posterior[s] + posterior[s] * lost;
    }
    for (std::size_t s = 0; s < states; ++s) carried[s] = out[s];
    deinterleave(out, rows);
  }

  // Fetches a share of the tile's destination, and of the earlier tile, while the recursion waits on its own results.
  void prefetch(const Lanes* filtered, const Rows<float>& rows, std::size_t step) const {
    constexpr std::size_t kPerLine = kCacheLineBytes / sizeof(float);
    const std::size_t share = kLanes * space_.size(), first = step * space_.size();
    prefetch_bytes(filtered + first, -static_cast<std::ptrdiff_t>(kTile * space_.size() * sizeof(Lanes)),
                   share * sizeof(Lanes));
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (first + share > rows.size[lane]) continue;
      for (std::size_t i = 0; i < share; i += kPerLine) __builtin_prefetch(rows.data[lane] + first + i, 1);
    }
  }

  Space space_;
  Transition transition_;
  Emissions emissions_;
  const Workers& workers_;
  std::vector<Lanes> tile_;
  std::size_t history_tiles_;
  Scratch history_;
  PerState floor_{};  // keeps every possible state from underflowing, and impossible ones at zero
};

}  // namespace unbraid::ancestry

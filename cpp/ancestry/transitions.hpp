// The two kinds of transition. Each applies its matrix T, from one step to the next, in four ways:
//   advance    out = x T        pull_back  out = T x
//   entry      one element      load       prepares a tile of steps
#pragma once

#include <span>
#include <vector>

#include "ancestry/batch.hpp"
#include "ancestry/states.hpp"

namespace unbraid::ancestry {

// The basic model: one matrix for every step.
struct ConstantChain {
  std::span<const float> start;   // [states]
  std::span<const float> change;  // [states, states], T - I: float32 cannot hold a diagonal near 1 exactly enough
};

// The default model: over d Morgans each haplotype redraws its source with probability 1 - exp(-generations * d).
struct PulseChain {
  std::span<const float> proportions;  // [sources]
  std::span<const float> morgans;      // [steps], from each step to the next
  float generations;
  bool haploid;  // one haplotype, held in the homozygous states
};

template <class Space>
class ConstantTransition {
 public:
  using PerState = typename Space::PerState;

  ConstantTransition(Space space, const ConstantChain& chain) : space_(space), start_(chain.start) {
    for (const float value : chain.change) change_.push_back(broadcast(value));
  }

  float start(std::size_t state) const { return start_[state]; }
  void load(const Batch&, std::size_t) {}

  Lanes entry(std::size_t, std::size_t from, std::size_t to) const {
    return change(from, to) + static_cast<float>(from == to);
  }

  void advance(std::size_t, const PerState& x, PerState& out) const {
    multiply(x, out, [&](std::size_t in, std::size_t to) { return change(in, to); });
  }

  void pull_back(std::size_t, const PerState& x, PerState& out) const {
    multiply(x, out, [&](std::size_t in, std::size_t from) { return change(from, in); });
  }

 private:
  Lanes change(std::size_t from, std::size_t to) const { return change_[from * space_.size() + to]; }

  template <class Element>
  void multiply(const PerState& x, PerState& out, Element element) const {
    for (std::size_t s = 0; s < space_.size(); ++s) {
      // Two short chains of additions end sooner than one long one.
      Lanes first = x[s] + x[0] * element(0, s), others = x[1] * element(1, s);
      for (std::size_t in = 2; in < space_.size(); ++in) others += x[in] * element(in, s);
      out[s] = first + others;
    }
  }

  Space space_;
  std::span<const float> start_;
  std::vector<Lanes> change_;
};

// T = (1 - one - all) I + one T1 + all T2, where T1 redraws one of two haplotypes and T2 redraws every haplotype.
// Both have low rank, so a step costs O(K^2) and not O(K^4).
template <class Space>
class PulseTransition {
 public:
  using PerState = typename Space::PerState;

  PulseTransition(Space space, const PulseChain& chain)
      : space_(space), chain_(chain), start_(space.size()), redraw_one_(space.size() * space.size()) {
    const auto p = chain.proportions;
    space.for_each([&](std::size_t to, std::size_t k, std::size_t l) {
      start_[to] = chain.haploid ? p[k] * (k == l) : p[k] * p[l] * (k == l ? 1 : 2);
      space.for_each([&](std::size_t from, std::size_t a, std::size_t b) {
        const auto keeping = [&](std::size_t kept) { return kept == k ? p[l] : kept == l ? p[k] : 0.0f; };
        redraw_one_[from * space.size() + to] = (keeping(a) + keeping(b)) / 2;
      });
    });
  }

  float start(std::size_t state) const { return start_[state]; }

  void load(const Batch& batch, std::size_t first) {
    interleave(batch.tile(chain_.morgans.data(), 0, 1, first), kTile, 0.0f, all_.data());
    for (std::size_t step = 0; step < kTile; ++step) {
      const Lanes x = all_[step] * chain_.generations;
      const Lanes redraw = x < 0.02f ? x * (1 - x * (0.5f - x * (1.0f / 6))) : 1 - exp(-x);
      one_[step] = chain_.haploid ? Lanes{} : 2 * redraw * (1 - redraw);
      all_[step] = chain_.haploid ? redraw : redraw * redraw;
    }
  }

  Lanes entry(std::size_t step, std::size_t from, std::size_t to) const {
    const Lanes moved = one_[step] * redraw_one_[from * space_.size() + to] + all_[step] * start_[to];
    return from == to ? moved + max(1 - one_[step] - all_[step], Lanes{}) : moved;
  }

  void advance(std::size_t step, const PerState& x, PerState& out) const {
    const auto p = chain_.proportions;
    typename Space::PerSource copies;
    std::fill_n(copies.begin(), space_.sources(), Lanes{});
    space_.for_each([&](std::size_t s, std::size_t k, std::size_t l) {
      copies[k] += x[s];
      copies[l] += x[s];
    });
    const Lanes half_one = 0.5f * one_[step], all = all_[step] * space_.sum(x);
    space_.for_each([&](std::size_t s, std::size_t k, std::size_t l) {
      const Lanes arriving = k == l ? copies[k] * p[k] : copies[k] * p[l] + copies[l] * p[k];
      out[s] = staying(step, x[s]) + (half_one * arriving + all * start_[s]);
    });
  }

  void pull_back(std::size_t step, const PerState& x, PerState& out) const {
    const auto p = chain_.proportions;
    typename Space::PerSource given_kept;
    std::fill_n(given_kept.begin(), space_.sources(), Lanes{});
    Lanes mean{};
    space_.for_each([&](std::size_t s, std::size_t k, std::size_t l) {
      given_kept[k] += x[s] * p[l];
      if (k != l) given_kept[l] += x[s] * p[k];
      mean += x[s] * start_[s];
    });
    const Lanes half_one = 0.5f * one_[step], all = all_[step] * mean;
    space_.for_each([&](std::size_t s, std::size_t k, std::size_t l) {
      out[s] = staying(step, x[s]) + (half_one * (given_kept[k] + given_kept[l]) + all);
    });
  }

 private:
  Lanes staying(std::size_t step, Lanes x) const { return x - x * (one_[step] + all_[step]); }

  Space space_;
  PulseChain chain_;
  std::vector<float> start_, redraw_one_;
  std::array<Lanes, kTile> one_, all_;
};

template <class Space>
ConstantTransition<Space> make_transition(Space space, const ConstantChain& chain) {
  return {space, chain};
}

template <class Space>
PulseTransition<Space> make_transition(Space space, const PulseChain& chain) {
  return {space, chain};
}

}  // namespace unbraid::ancestry

// Random variates. Each task of each move of each sweep has a stream of its own, so a chain's only random state is
// its sweep count, and its draws do not depend on which thread runs a task.
#pragma once

#include <cstdint>

#include "ica/lanes.hpp"

namespace unbraid::ica {

class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t sweep, std::uint64_t move, std::uint64_t task);

  // One variate at a time, from SplitMix64. Uniforms exclude 0 and 1; gammas and exponentials have rate 1.
  double uniform();
  double normal();
  double exponential();
  double gamma(double shape);
  // The Metropolis decision.
  bool accept(double log_ratio) { return -exponential() < log_ratio; }
  // z - lower for a standard normal z > lower. Far in the tail, z itself would lose that difference to rounding.
  double normal_excess(double lower);
  // One minus the cosine between a von Mises-Fisher direction and its mode.
  double von_mises_fisher_gap(double concentration, Index dimensions);
  // An angle in [-pi, pi] with log density along * cos + across * sin.
  double von_mises(double along, double across);

  // kLanes at a time, from as many xoshiro128++ generators.
  EIGEN_ALWAYS_INLINE Lanes uniforms() {
    Lanes lanes;
    auto& [a, b, c, d] = words_;
#pragma GCC unroll 1
    for (Index lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t bits = rotate(a[lane] + d[lane], 7) + a[lane];
      const std::uint32_t shifted = b[lane] << 9;
      c[lane] ^= a[lane];
      d[lane] ^= b[lane];
      b[lane] ^= c[lane];
      a[lane] ^= d[lane];
      c[lane] ^= shifted;
      d[lane] = rotate(d[lane], 11);
      lanes[lane] = static_cast<float>(static_cast<std::int32_t>(bits >> 1));
    }
    // 31 bits keep the tails that logarithms reach; the factor, just under 2^-31, keeps 1 out.
    return (lanes + 0.5f) * 0x1.fffffep-32f;
  }
  EIGEN_ALWAYS_INLINE Lanes exponentials() { return -positive_log(uniforms()); }

  // Any number at a time, from the same generators.
  Vector normals(Index count);
  Vector gammas(float shape, Index count);  // shape >= 1

 private:
  static std::uint32_t rotate(std::uint32_t word, int bits) { return (word << bits) | (word >> (32 - bits)); }
  std::uint64_t next_bits();

  std::uint64_t counter_ = 0;
  std::array<std::array<std::uint32_t, kLanes>, 4> words_;
};

}  // namespace unbraid::ica

// The sampler's unit of work: a tile of genes or samples side by side in vector registers.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

namespace unbraid::ica {

using Eigen::Index;
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::ArrayXf;

// At least two registers wide, so that a product uses each number that it loads twice.
#ifdef EIGEN_VECTORIZE_AVX512
constexpr Index kLanes = 32;
#else
constexpr Index kLanes = 16;
#endif
using Lanes = Eigen::Array<float, kLanes, 1>;
using Panel = Eigen::Array<float, kLanes, Eigen::Dynamic>;

// As many accumulators as fit in the registers beside their operands.
#ifdef EIGEN_VECTORIZE_AVX
constexpr Index kBlock = 6;
#else
constexpr Index kBlock = 3;
#endif
using Block = Eigen::Array<float, kLanes, kBlock>;

constexpr Index ceil_div(Index count, Index size) { return (count + size - 1) / size; }

// Entries `first` onwards of a contiguous column; lanes past its end hold `fill`.
template <class Column>
EIGEN_ALWAYS_INLINE Lanes load_lanes(const Column& column, Index first, float fill = 0.0f) {
  if (first + kLanes <= column.size()) return Lanes::Map(column.data() + first);
  Lanes lanes = Lanes::Constant(fill);
  std::copy(column.data() + first, column.data() + column.size(), lanes.data());
  return lanes;
}

template <class Column>
EIGEN_ALWAYS_INLINE void store_lanes(const Lanes& lanes, Column&& column, Index first) {
  if (first + kLanes <= column.size()) {
    Lanes::Map(column.data() + first) = lanes;
  } else {
    std::copy_n(lanes.data(), column.size() - first, column.data() + first);
  }
}

inline void load_panel(const Matrix& matrix, Index first_row, Panel& panel, float fill = 0.0f) {
  panel.resize(kLanes, matrix.cols());
  for (Index column = 0; column < matrix.cols(); ++column) {
    panel.col(column) = load_lanes(matrix.col(column), first_row, fill);
  }
}

// Lane by lane, `left < right ? smaller : otherwise`. Eigen 3.4 does not vectorise select().
EIGEN_ALWAYS_INLINE Lanes where_less(const Lanes& left, const Lanes& right, const Lanes& smaller,
                                     const Lanes& otherwise) {
  using namespace Eigen::internal;
  using Packet = packet_traits<float>::type;
  Lanes result;
  for (Index lane = 0; lane < kLanes; lane += packet_traits<float>::size) {
    const auto load = [lane](const Lanes& lanes) { return ploadu<Packet>(lanes.data() + lane); };
    pstoreu(result.data() + lane, pselect(pcmp_lt(load(left), load(right)), load(smaller), load(otherwise)));
  }
  return result;
}

// The logarithm of positive, finite numbers, at twice the speed of Eigen's, which also handles all others.
// With x = 2^e m and m near 1, it is e log 2 + 2 artanh((m - 1) / (m + 1)).
EIGEN_ALWAYS_INLINE Lanes positive_log(const Lanes& x) {
  constexpr auto kLowestMantissa = std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2);
  Lanes exponent, mantissa;
#pragma GCC unroll 1
  for (Index lane = 0; lane < kLanes; ++lane) {
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(x[lane]) - kLowestMantissa;
    exponent[lane] = static_cast<float>(static_cast<std::int32_t>(bits) >> 23);
    mantissa[lane] = std::bit_cast<float>((bits & 0x7fffff) + kLowestMantissa);
  }
  const Lanes ratio = (mantissa - 1.0f) / (mantissa + 1.0f);
  const Lanes square = ratio.square();
  return exponent * std::numbers::ln2_v<float> +
         ratio * (2.0f + square * (2.0f / 3 + square * (2.0f / 5 + square * (2.0f / 7))));
}

}  // namespace unbraid::ica

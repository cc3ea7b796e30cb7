// SIMD lanes. Each lane carries its own target or chromosome, and no operation mixes them, so a result never depends
// on what shares the vector with it.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace unbraid::ancestry {

#ifdef __AVX__
inline constexpr std::size_t kLanes = 8;
#else
inline constexpr std::size_t kLanes = 4;
#endif

using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));
using IntLanes = std::int32_t __attribute__((vector_size(kLanes * sizeof(float))));

inline Lanes broadcast(float value) { return value - Lanes{}; }

using LaneArray = Eigen::Array<float, kLanes, 1>;
// GCC splits a memcpy of this size in two; through this type it is one instruction.
using UnalignedLanes = float __attribute__((vector_size(sizeof(Lanes)), aligned(1), may_alias));
using UnalignedIntLanes = std::int32_t __attribute__((vector_size(sizeof(Lanes)), aligned(1), may_alias));

inline Lanes load_lanes(const float* values) { return *reinterpret_cast<const UnalignedLanes*>(values); }
inline void store_lanes(float* values, Lanes lanes) { *reinterpret_cast<UnalignedLanes*>(values) = lanes; }

inline Lanes widen(const float* values) { return load_lanes(values); }

inline Lanes widen(const std::int32_t* values) {
  return __builtin_convertvector(*reinterpret_cast<const UnalignedIntLanes*>(values), Lanes);
}

inline Lanes widen(const std::int8_t* values) {
#ifdef __AVX2__  // GCC converts bytes one at a time
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(values))));
#else
  Lanes lanes{};
  for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = values[lane];
  return lanes;
#endif
}

inline LaneArray to_array(Lanes lanes) {
  LaneArray array;
  store_lanes(array.data(), lanes);
  return array;
}

inline Lanes min(Lanes a, Lanes b) { return load_lanes(to_array(a).min(to_array(b)).eval().data()); }
inline Lanes max(Lanes a, Lanes b) { return load_lanes(to_array(a).max(to_array(b)).eval().data()); }
inline Lanes log(Lanes x) { return load_lanes(to_array(x).log().eval().data()); }
inline Lanes exp(Lanes x) { return load_lanes(to_array(x).exp().eval().data()); }

// Up to kLanes rows of different lengths, one for each lane. An unused lane has length 0.
template <class T>
struct Rows {
  std::array<T*, kLanes> data{};
  std::array<std::size_t, kLanes> size{};
};

using LaneBlock = Eigen::Matrix<float, kLanes, kLanes>;  // Eigen transposes this size in registers

// Transposes a square of numbers: column(i) gives its ith vector, and row(i, values) receives the result's.
template <class Column, class Row>
[[gnu::always_inline]] inline void transpose(Column&& column, Row&& row) {
  LaneBlock block;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kLanes; ++i) store_lanes(block.data() + i * kLanes, column(i));
  block.transposeInPlace();
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kLanes; ++i) row(i, load_lanes(block.data() + i * kLanes));
}

// How much of every row can be handled in whole blocks of kLanes, with no thought for its end.
template <class T>
std::size_t whole_blocks(const Rows<T>& rows) {
  return std::ranges::min(rows.size) / kLanes * kLanes;
}

// out[i][lane] = rows[lane][i] for i < count, or `padding` past the row's end. `count` is a multiple of kLanes.
template <class T>
[[gnu::flatten, gnu::noinline]] void interleave(const Rows<const T>& rows, std::size_t count, float padding,
                                                Lanes* __restrict out) {
  std::size_t first = 0;
  const auto write = [&](std::size_t i, Lanes values) { out[first + i] = values; };
  const auto read_whole = [&](std::size_t lane) { return widen(rows.data[lane] + first); };
  const auto read = [&](std::size_t lane) {
    if (first + kLanes <= rows.size[lane]) return read_whole(lane);
    if (first >= rows.size[lane]) return broadcast(padding);
    LaneArray values = LaneArray::Constant(padding);
    std::copy(rows.data[lane] + first, rows.data[lane] + rows.size[lane], values.data());
    return load_lanes(values.data());
  };
  for (const std::size_t end = whole_blocks(rows); first < end; first += kLanes) transpose(read_whole, write);
  for (; first < count; first += kLanes) transpose(read, write);
}

// rows[lane][i] = values[i][lane], to each row's end. `values` is read in whole blocks of kLanes.
[[gnu::flatten]] inline void deinterleave(const Lanes* values, const Rows<float> rows) {
  std::size_t first = 0;
  const auto read = [&](std::size_t i) { return values[first + i]; };
  const auto write_whole = [&](std::size_t lane, Lanes row) { store_lanes(rows.data[lane] + first, row); };
  const auto write = [&](std::size_t lane, Lanes row) {
    if (first + kLanes <= rows.size[lane]) return write_whole(lane, row);
    if (first < rows.size[lane]) std::copy_n(to_array(row).data(), rows.size[lane] - first, rows.data[lane] + first);
  };
  for (const std::size_t end = whole_blocks(rows); first < end; first += kLanes) transpose(read, write_whole);
  for (const std::size_t end = std::ranges::max(rows.size); first < end; first += kLanes) transpose(read, write);
}

}  // namespace unbraid::ancestry

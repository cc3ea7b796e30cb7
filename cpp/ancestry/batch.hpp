// How work is dealt to lanes and threads.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "ancestry/lanes.hpp"

namespace unbraid::ancestry {

inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kTile = 128;  // steps handled at a time, so that buffers stay in the first-level cache

// Asks for `count` bytes from `offset` bytes after `base`. They need not lie within its array.
[[gnu::always_inline]] inline void prefetch_bytes(const void* base, std::ptrdiff_t offset, std::size_t count) {
  const std::uintptr_t begin = std::bit_cast<std::uintptr_t>(base) + offset;
  for (std::size_t i = 0; i < count; i += kCacheLineBytes) __builtin_prefetch(std::bit_cast<const void*>(begin + i));
}

// Steps begin..end of one target. The chain restarts at each segment.
struct Segment {
  std::size_t target, begin, end;

  std::size_t length() const { return end - begin; }
};

// The segments that share a vector, longest first.
struct Batch {
  std::size_t count = 0;
  std::array<Segment, kLanes> segments{};
  std::array<std::size_t, kLanes> index{};  // of each lane's segment in the caller's list

  // The same steps of `count` consecutive targets.
  static Batch of_targets(std::size_t first, std::size_t count, std::size_t begin, std::size_t end) {
    Batch batch{.count = count};
    for (std::size_t lane = 0; lane < count; ++lane) batch.segments[lane] = {first + lane, begin, end};
    return batch;
  }

  std::size_t length() const { return segments[0].length(); }

  bool shares_steps() const {
    return std::all_of(segments.begin(), segments.begin() + count, [&](const Segment& segment) {
      return segment.begin == segments[0].begin && segment.end == segments[0].end;
    });
  }

  // Each lane's part of the tile that starts `first` steps into its segment, in an array [targets, steps, width].
  // `steps` is 0 for an array [steps, width] that all targets share.
  template <class T>
  Rows<T> tile(T* array, std::size_t steps, std::size_t width, std::size_t first) const {
    Rows<T> rows;
    for (std::size_t lane = 0; lane < count; ++lane) {
      const Segment& segment = segments[lane];
      if (first >= segment.length()) continue;
      rows.data[lane] = array + (segment.target * steps + segment.begin + first) * width;
      rows.size[lane] = std::min(kTile, segment.length() - first) * width;
    }
    return rows;
  }
};

// Groups segments of like length, longest first, which also balances the threads.
inline std::vector<Batch> make_batches(std::span<const Segment> segments) {
  std::vector<std::size_t> order(segments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    return std::pair(segments[a].length(), segments[a].begin) > std::pair(segments[b].length(), segments[b].begin);
  });
  std::vector<Batch> batches((segments.size() + kLanes - 1) / kLanes);
  for (std::size_t place = 0; place < order.size(); ++place) {
    Batch& batch = batches[place / kLanes];
    batch.index[batch.count] = order[place];
    batch.segments[batch.count++] = segments[order[place]];
  }
  return batches;
}

}  // namespace unbraid::ancestry

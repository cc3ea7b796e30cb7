// Checks that the bindings of the ancestry kernels share.
#pragma once

#include <pybind11/stl.h>

#include <algorithm>
#include <span>

#include "ancestry/genotype.hpp"
#include "ancestry/states.hpp"
#include "bindings/support.hpp"

namespace unbraid::ancestry {

using Indices = Array<std::int64_t>;

inline std::size_t extent(const py::array& array, py::ssize_t axis) {
  return static_cast<std::size_t>(array.shape(axis));
}

// Whether every value lies in 0..highest. Branch-free, because it runs over whole genomes.
template <class T>
bool all_up_to(const Array<T>& array, std::size_t highest) {
  std::make_unsigned_t<T> largest = 0;
  for (const T value : view(array)) largest = std::max(largest, static_cast<std::make_unsigned_t<T>>(value));
  return largest <= highest;
}

// Bounds that cut 0..end into consecutive parts.
inline void require_partition(const Indices& bounds, const std::string& name, std::int64_t end, std::int64_t longest) {
  require_shape(bounds, name, {kAnySize});
  const auto values = view(bounds);
  bool valid = !values.empty() && values.front() == 0 && values.back() == end && all_up_to(bounds, end);
  for (std::size_t i = 1; valid && i < values.size(); ++i) {
    valid = values[i] > values[i - 1] && values[i] - values[i - 1] <= longest;
  }
  require(valid,
          name + " must rise from 0 to " + std::to_string(end) + " in steps of at most " + std::to_string(longest));
}

inline std::size_t checked_sources(py::ssize_t sources) {
  require(sources >= 2 && sources <= static_cast<py::ssize_t>(kMaxSources), "there must be 2 to 16 sources");
  return static_cast<std::size_t>(sources);
}

inline std::size_t sources_of_states(py::ssize_t states) {
  for (std::size_t sources = 2; sources <= kMaxSources; ++sources) {
    if (static_cast<py::ssize_t>(state_count(sources)) == states) return sources;
  }
  throw py::value_error("the number of states must be that of 2 to 16 sources");
}

// Runs kernel(arguments..., workers) without the GIL.
template <class Kernel, class... Arguments>
auto run(py::ssize_t threads, Kernel kernel, const Arguments&... arguments) {
  const Workers workers = interruptible(threads);
  const py::gil_scoped_release release;
  return kernel(arguments..., workers);
}

inline SourceCounts checked_counts(const Array<std::int32_t>& ancestral, const Array<std::int32_t>& derived) {
  require_shape(ancestral, "ancestral", {kAnySize, kAnySize});
  require_shape(derived, "derived", {ancestral.shape(0), ancestral.shape(1)});
  return {ancestral.data(), derived.data(), extent(ancestral, 0), checked_sources(ancestral.shape(1))};
}

void bind_evidence(py::module_& module);

}  // namespace unbraid::ancestry

// What every binding needs: checked arrays, and threads that answer Ctrl-C.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <initializer_list>
#include <span>
#include <string>

#include "common/parallel.hpp"

namespace unbraid {

namespace py = pybind11;

// Other strides and safely convertible types are copied on entry; anything else is a TypeError.
template <class T>
using Array = py::array_t<T, py::array::c_style | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_}>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

inline constexpr py::ssize_t kAnySize = -1;
inline constexpr py::ssize_t kMaxThreads = 4096;

inline void require(bool holds, const std::string& expectation) {
  if (!holds) throw py::value_error(expectation);
}

inline void require_shape(const py::array& array, const std::string& name, std::initializer_list<py::ssize_t> shape) {
  require(array.ndim() == static_cast<py::ssize_t>(shape.size()),
          name + " must have " + std::to_string(shape.size()) + " dimensions, not " + std::to_string(array.ndim()));
  py::ssize_t axis = 0;
  for (const py::ssize_t size : shape) {
    require(size == kAnySize || array.shape(axis) == size, name + " must have length " + std::to_string(size) +
                                                               " along axis " + std::to_string(axis) + ", not " +
                                                               std::to_string(array.shape(axis)));
    ++axis;
  }
}

// Workers for a call that releases the GIL. They take it back briefly to run Python's signal handlers.
inline Workers interruptible(py::ssize_t threads) {
  require(threads >= 1 && threads <= kMaxThreads, "threads must be between 1 and " + std::to_string(kMaxThreads));
  return Workers(static_cast<std::size_t>(threads), [] {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

}  // namespace unbraid

// Tells the package which builds of the kernels this processor can run, before any of them is loaded.
#include <pybind11/pybind11.h>

namespace {

// The fastest comes first.
pybind11::list instruction_sets() {
  pybind11::list names;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    names.append("x86-64-v4");
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    names.append("x86-64-v3");
  }
#endif
  names.append("baseline");
  return names;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("instruction_sets", &instruction_sets); }

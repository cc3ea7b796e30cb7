// Bindings of the kernels that turn observations into emissions.
#include <variant>

#include "ancestry/copying.hpp"
#include "bindings/ancestry_checks.hpp"

namespace unbraid::ancestry {
namespace {

Indices window_bounds(const Array<double>& cm, const Indices& breaks, double span) {
  require_shape(cm, "cm", {kAnySize});
  require_shape(breaks, "breaks", {kAnySize});
  const std::vector<std::int64_t> bounds = cut_windows(view(cm), view(breaks), span);
  return Indices(std::ssize(bounds), bounds.data());
}

using WindowArguments = std::pair<Indices, Indices>;

Windows checked_windows(const WindowArguments& windows, py::ssize_t sites) {
  const auto& [bounds, offsets] = windows;
  require_partition(bounds, "window bounds", sites, kMaxWindowSites);
  require_partition(offsets, "chromosome offsets", bounds.size() - 1, bounds.size());
  return {view(bounds), view(offsets)};
}

using ObservationArguments = std::variant<Array<std::int8_t>, Array<float>>;

Observations checked_observations(const ObservationArguments& data, float error) {
  if (const auto* calls = std::get_if<0>(&data)) {
    require_shape(*calls, "calls", {kAnySize, kAnySize});
    return {calls->data(), nullptr, extent(*calls, 0), extent(*calls, 1), error};
  }
  const auto& likelihoods = std::get<1>(data);
  require_shape(likelihoods, "likelihoods", {kAnySize, kAnySize, 3});
  return {nullptr, likelihoods.data(), extent(likelihoods, 0), extent(likelihoods, 1), error};
}

Array<float> shared_frequencies(const Array<std::int32_t>& ancestral, const Array<std::int32_t>& derived,
                                const Array<bool>& polarised, const Array<float>& frequency,
                                const Array<float>& log_weights, const Array<float>& log_rising, py::ssize_t threads) {
  const SourceCounts counts = checked_counts(ancestral, derived);
  require_shape(polarised, "polarised", {ancestral.shape(0)});
  require_shape(frequency, "frequency", {kFrequencyGrid});
  require_shape(log_weights, "log_weights", {2, kFrequencyGrid});
  require_shape(log_rising, "log_rising", {ancestral.shape(1), kAnySize, kFrequencyGrid});
  const std::size_t rows = extent(log_rising, 1);
  require(rows > 0 && all_up_to(ancestral, rows - 1) && all_up_to(derived, rows - 1), "counts must index log_rising");
  Array<float> out({counts.sites, std::size_t{2}});
  run(threads, shared_frequency, counts, reinterpret_cast<const std::uint8_t*>(polarised.data()),
      FrequencyGrid{frequency.data(), log_weights.data(), log_rising.data(), rows}, out.mutable_data());
  return out;
}

template <class Kernel, class Model>
py::tuple run_evidence(py::ssize_t threads, Kernel kernel, const Observations& data, const Model& model,
                       const Windows& windows, std::size_t sources) {
  Array<float> evidence({data.targets, windows.size(), state_count(sources)});
  Array<std::uint8_t> observed({data.targets, windows.size()});
  run(threads, kernel, data, model, windows, EvidenceArrays{evidence.mutable_data(), observed.mutable_data()});
  return py::make_tuple(evidence, observed);
}

py::tuple evidence_from_frequencies(const ObservationArguments& observations, float error,
                                    const Array<std::int32_t>& ancestral, const Array<std::int32_t>& derived,
                                    const Array<float>& shared, const Array<float>& concentration,
                                    const WindowArguments& window_arrays, py::ssize_t threads) {
  const Observations data = checked_observations(observations, error);
  const SourceCounts counts = checked_counts(ancestral, derived);
  require(counts.sites == data.sites, "the targets and the sources must have the same sites");
  require_shape(shared, "shared", {ancestral.shape(0), 2});
  require_shape(concentration, "concentration", {ancestral.shape(1)});
  const Windows windows = checked_windows(window_arrays, ancestral.shape(0));
  const FrequencyModel model{counts, shared.data(), concentration.data()};
  return run_evidence(threads, frequency_evidence, data, model, windows, counts.sources);
}

Array<std::uint8_t> phase_calls(const Array<std::int8_t>& calls, const Array<float>& forget,
                                const WindowArguments& window_arrays, py::ssize_t threads) {
  require_shape(calls, "calls", {kAnySize, kAnySize});
  require(calls.shape(0) >= 1 && 2 * extent(calls, 0) <= kMaxHaplotypes, "there must be 1 to 256 individuals");
  require_shape(forget, "forget", {calls.shape(1)});
  const Windows windows = checked_windows(window_arrays, calls.shape(1));
  Array<std::uint8_t> codes({windows.size(), 2 * extent(calls, 0)});
  run(threads, phase, calls.data(), extent(calls, 0), forget.data(), windows, codes.mutable_data());
  return codes;
}

py::tuple evidence_from_copying(const ObservationArguments& observations, float error, const Array<std::uint8_t>& codes,
                                const Indices& panels, const Array<float>& redraw, const Array<float>& shared,
                                float miscopy, float weight, const WindowArguments& window_arrays,
                                py::ssize_t threads) {
  const Observations data = checked_observations(observations, error);
  const auto sites = static_cast<py::ssize_t>(data.sites);
  const Windows windows = checked_windows(window_arrays, sites);
  const auto steps = static_cast<py::ssize_t>(windows.size());
  require_shape(codes, "codes", {steps, kAnySize});
  require(all_up_to(codes, kLargestHaplotypeCode), "codes must be at most 121");
  require_partition(panels, "panels", codes.shape(1), kMaxHaplotypes);
  require_shape(redraw, "redraw", {steps});
  require_shape(shared, "shared", {sites, 2});
  const CopyingModel model{codes.data(), view(panels), redraw.data(), shared.data(), miscopy, weight};
  return run_evidence(threads, copying_evidence, data, model, windows, checked_sources(panels.size() - 1));
}

Array<double> weigh(Array<float>& evidence, const Array<std::uint8_t>& observed, const Array<float>& within,
                    const Array<float>& decay, float strength, float discount, py::ssize_t threads) {
  require_shape(evidence, "evidence", {kAnySize, kAnySize, kAnySize});
  const std::size_t states = state_count(sources_of_states(evidence.shape(2)));
  require_shape(observed, "observed", {evidence.shape(0), evidence.shape(1)});
  require_shape(within, "within", {evidence.shape(1)});
  require_shape(decay, "decay", {evidence.shape(1)});
  Array<double> log_scale(evidence.shape(0));
  std::fill_n(log_scale.mutable_data(), log_scale.size(), 0.0);
  run(threads, weigh_evidence, evidence.mutable_data(), observed.data(), extent(evidence, 0), states,
      Linkage{view(within), decay.data(), strength, discount}, log_scale.mutable_data());
  return log_scale;
}

}  // namespace

void bind_evidence(py::module_& module) {
  using namespace py::literals;
  module.attr("FREQUENCY_GRID") = kFrequencyGrid;
  module.def("window_bounds", &window_bounds, "cm"_a, "breaks"_a, "span"_a);
  module.def("shared_frequency", &shared_frequencies, "ancestral"_a, "derived"_a, "polarised"_a, "frequency"_a,
             "log_weights"_a, "log_rising"_a, "threads"_a);
  module.def("frequency_evidence", &evidence_from_frequencies, "observations"_a, "error"_a, "ancestral"_a, "derived"_a,
             "shared"_a, "concentration"_a, "windows"_a, "threads"_a);
  module.def("phase", &phase_calls, "calls"_a, "forget"_a, "windows"_a, "threads"_a);
  module.def("copying_evidence", &evidence_from_copying, "observations"_a, "error"_a, "codes"_a, "panels"_a, "redraw"_a,
             "shared"_a, "miscopy"_a, "weight"_a, "windows"_a, "threads"_a);
  module.def("weigh_evidence", &weigh, "evidence"_a.noconvert(), "observed"_a, "within"_a, "decay"_a, "strength"_a,
             "discount"_a, "threads"_a);
}

}  // namespace unbraid::ancestry

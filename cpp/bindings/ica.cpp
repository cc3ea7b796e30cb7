#include <pybind11/stl.h>

#include <cmath>
#include <optional>
#include <utility>

#include "bindings/ica_state.hpp"
#include "ica/moves.hpp"

namespace unbraid::ica {
namespace {

using namespace py::literals;
using Pair = std::pair<double, double>;

constexpr Index kMaxComponents = 10'000;
constexpr Index kMaxSweeps = 1'000'000'000;
constexpr Index kMaxVariates = 100'000'000;
constexpr float kMaxDegreesOfFreedom = 1'000;

// A run releases the GIL, and NumPy may too, so another Python thread could otherwise resize arrays that are in use.
struct BoundChain {
  Sampler sampler;
  bool busy = false;
};

// Makes a function of a Sampler a method that has the chain to itself.
template <class Result, class... Arguments>
auto exclusively(Result (*function)(Sampler&, Arguments...)) {
  return [function](BoundChain& bound, Arguments... arguments) {
    if (std::exchange(bound.busy, true)) throw std::runtime_error("this chain is in use; wait for that call to end");
    struct Release {
      bool& busy;
      ~Release() { busy = false; }
    } release{bound.busy};
    return function(bound.sampler, arguments...);
  };
}

void require_positive(double value, const std::string& name) {
  require(std::isfinite(value) && value > 0, name + " must be positive and finite");
}

InverseGamma inverse_gamma(Pair shape_and_scale, const std::string& name) {
  require_positive(shape_and_scale.first, name);
  require_positive(shape_and_scale.second, name);
  return {shape_and_scale.first, shape_and_scale.second};
}

Noise parse_noise(const std::string& name) {
  require(name == "known" || name == "shared" || name == "per_gene", "noise must be known, shared or per_gene");
  return name == "known" ? Noise::kKnown : name == "shared" ? Noise::kShared : Noise::kPerGene;
}

Positive parse_positive(const std::optional<std::string>& name) {
  if (!name) return Positive::kNeither;
  require(name == "weights" || name == "activities", "positive must be weights, activities or None");
  return name == "weights" ? Positive::kWeights : Positive::kActivities;
}

void require_indices(const std::vector<Index>& indices, const std::string& name, Index end) {
  require(std::ranges::all_of(indices, [end](Index index) { return index >= 0 && index < end; }),
          name + " must be at least 0 and below " + std::to_string(end));
}

void check_options(const Options& options, Index samples, Index components) {
  require_positive(options.tau0, "tau0");
  require_positive(options.sigma, "sigma");
  if (options.gene_offset_sd != 0) require_positive(options.gene_offset_sd, "gene_offset_sd");
  if (options.sample_offset_sd != 0) require_positive(options.sample_offset_sd, "sample_offset_sd");
  require(options.degrees_of_freedom >= 1 && options.degrees_of_freedom <= kMaxDegreesOfFreedom,
          "degrees_of_freedom must be between 1 and 1000");
  require(options.team_size >= 1 && options.team_size <= kMaxComponents, "team_size is out of range");
  require(options.collapse_period >= 0 && options.collapse_period <= kMaxComponents, "collapse_period is out of range");
  if (!options.groups.empty()) {
    require(std::ssize(options.groups) == samples, "groups must have one entry for each sample");
    require_indices(options.groups, "groups", samples);
    require(options.positive != Positive::kActivities, "positive activities cannot be pooled");
  }
  if (options.orthogonal) {
    require(options.positive == Positive::kNeither && options.groups.empty(),
            "orthogonal activities cannot be combined with positive factors or pooling");
    require(components < samples, "orthogonal activities need fewer components than samples");
  }
}

Array<float> to_array(const Vector& values) { return Array<float>(values.size(), values.data()); }

auto as_matrix(const Floats& values) { return Matrix::Map(values.data(), values.shape(0), values.shape(1)); }

BoundChain make_chain(const Floats& data, const Floats& weights, const Floats& activities, std::uint64_t seed,
                      float tau0, float sigma, Pair slab, const std::string& noise, Pair noise_prior,
                      float gene_offset_sd, float sample_offset_sd, float degrees_of_freedom,
                      const std::optional<std::string>& positive, bool orthogonal, bool weight_prior,
                      const std::optional<std::vector<Index>>& groups, Index team_size, Index collapse_period) {
  require_shape(data, "data", {kAnySize, kAnySize});
  require(data.size() > 0, "data must not be empty");
  require_shape(weights, "weights", {data.shape(0), kAnySize});
  require_shape(activities, "activities", {weights.shape(1), data.shape(1)});
  require(weights.shape(1) <= kMaxComponents, "there must be at most 10,000 components");
  Options options{.seed = seed,
                  .tau0 = tau0,
                  .sigma = sigma,
                  .slab = inverse_gamma(slab, "slab"),
                  .noise = parse_noise(noise),
                  .noise_prior = inverse_gamma(noise_prior, "noise_prior"),
                  .gene_offset_sd = gene_offset_sd,
                  .sample_offset_sd = sample_offset_sd,
                  .degrees_of_freedom = degrees_of_freedom,
                  .positive = parse_positive(positive),
                  .orthogonal = orthogonal,
                  .weight_prior = weight_prior,
                  .groups = groups.value_or(std::vector<Index>{}),
                  .team_size = team_size,
                  .collapse_period = collapse_period};
  check_options(options, data.shape(1), weights.shape(1));
  require_domain(data, "data", Domain::kFiniteOrMissing);
  require_domain(weights, "weights", positive == "weights" ? Domain::kNotNegative : Domain::kFinite);
  require_domain(activities, "activities", positive == "activities" ? Domain::kNotNegative : Domain::kFinite);
  return {{Chain(std::move(options), as_matrix(data), as_matrix(weights), as_matrix(activities).transpose()), {}}};
}

py::dict run(Sampler& sampler, Index sweeps, py::ssize_t threads) {
  require(sweeps >= 0 && sweeps <= kMaxSweeps, "sweeps must be between 0 and 1,000,000,000");
  const Workers workers = interruptible(threads);
  const Traces traces = [&] {
    const py::gil_scoped_release release;
    return sampler.run(sweeps, workers);
  }();
  const auto by_sweep = [](const Matrix& trace) { return Array<float>({trace.cols(), trace.rows()}, trace.data()); };
  return py::dict("tau"_a = by_sweep(traces.tau), "slab_variance"_a = by_sweep(traces.slab_variance),
                  "strength"_a = by_sweep(traces.strength), "activity_centre"_a = by_sweep(traces.activity_centre),
                  "activity_scale"_a = by_sweep(traces.activity_scale),
                  "residual_variance"_a = to_array(traces.residual_variance));
}

void apply(Sampler& sampler, const std::string& name) {
  const auto move = std::ranges::find(kSweep, std::string_view(name), &Move::name);
  require(move != kSweep.end(), "there is no move named " + name);
  const py::gil_scoped_release release;
  sampler.apply(move - kSweep.begin(), Workers());
}

void keep(Sampler& sampler, const std::vector<Index>& components) {
  require_indices(components, "components", sampler.chain.components());
  std::vector<Index> sorted = components;
  std::ranges::sort(sorted);
  require(std::ranges::adjacent_find(sorted) == sorted.end(), "components must not repeat");
  sampler.keep(components);
}

Index count_components(Sampler& sampler) { return sampler.chain.components(); }
std::uint64_t count_sweeps(Sampler& sampler) { return sampler.chain.sweeps; }
std::uint64_t count_recorded(Sampler& sampler) { return sampler.summary ? sampler.summary->recorded : 0; }

void bind_chain(py::module_& module) {
  py::class_<BoundChain>(module, "Chain", py::module_local())
      .def(py::init(&make_chain), "data"_a, "weights"_a, "activities"_a, py::kw_only(), "seed"_a, "tau0"_a, "sigma"_a,
           "slab"_a = Pair(2, 8), "noise"_a = "known", "noise_prior"_a = Pair(1, 0.01), "gene_offset_sd"_a = 0.0,
           "sample_offset_sd"_a = 0.0, "degrees_of_freedom"_a = 4.0, "positive"_a = py::none(), "orthogonal"_a = false,
           "weight_prior"_a = false, "groups"_a = py::none(), "team_size"_a = 9, "collapse_period"_a = 11)
      .def("run", exclusively(run), "sweeps"_a, "threads"_a = 1)
      .def("apply", exclusively(apply), "move"_a)
      .def("__getitem__", exclusively(read_field), "name"_a)
      .def("__setitem__", exclusively(write_field), "name"_a, "value"_a)
      .def("keep", exclusively(keep), "components"_a)
      .def("start_summary", exclusively(start_summary), "thresholds"_a)
      .def("state", exclusively(read_state))
      .def("restore", exclusively(restore_state), "state"_a)
      .def_property_readonly("components", exclusively(count_components))
      .def_property_readonly("sweeps", exclusively(count_sweeps))
      .def_property_readonly("recorded", exclusively(count_recorded));
  py::list names;
  for (const Move& move : kSweep) names.append(move.name);
  module.attr("MOVES") = py::tuple(names);
}

py::array to_half(const Array<float>& values) {
  py::array halves(py::dtype("float16"), std::vector(values.shape(), values.shape() + values.ndim()));
  using Halves = Eigen::ArrayX<Eigen::half>;
  Halves::Map(static_cast<Eigen::half*>(halves.mutable_data()), values.size()) =
      Vector::Map(values.data(), values.size()).cast<Eigen::half>();
  return halves;
}

Index checked_count(Index count) {
  require(count >= 0 && count <= kMaxVariates, "count is out of range");
  return count;
}

// Joins as many sets of lanes as `count` needs, and drops the rest of the last.
template <Lanes (Random::*draw)()>
Array<float> draw_many(Random& random, Index count) {
  Vector values(checked_count(count));
  for (Index first = 0; first < count; first += kLanes) store_lanes((random.*draw)(), values, first);
  return to_array(values);
}

void bind_random(py::module_& module) {
  py::class_<Random>(module, "Random", py::module_local())
      .def(py::init<std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t>(), "seed"_a, "sweep"_a, "move"_a,
           "task"_a)
      .def("uniform", &Random::uniform)
      .def("normal", &Random::normal)
      .def("exponential", &Random::exponential)
      .def("normal_excess", &Random::normal_excess, "lower"_a)
      .def("gamma",
           [](Random& random, double shape) {
             require_positive(shape, "shape");
             return random.gamma(shape);
           })
      .def("von_mises_fisher_gap",
           [](Random& random, double concentration, Index dimensions) {
             require(concentration >= 0 && dimensions >= 2, "needs a concentration >= 0 and dimensions >= 2");
             return random.von_mises_fisher_gap(concentration, dimensions);
           })
      .def("uniforms", draw_many<&Random::uniforms>)
      .def("exponentials", draw_many<&Random::exponentials>)
      .def("normals", [](Random& random, Index count) { return to_array(random.normals(checked_count(count))); })
      .def("gammas", [](Random& random, float shape, Index count) {
        require(shape >= 1, "shape must be at least 1");
        return to_array(random.gammas(shape, checked_count(count)));
      });
  module.attr("LANES") = kLanes;
}

}  // namespace

PYBIND11_MODULE(UNBRAID_MODULE, module) {
  bind_chain(module);
  bind_random(module);
  module.def("to_half", &to_half, "values"_a);
}

}  // namespace unbraid::ica

#include "bindings/ica_state.hpp"

#include <cmath>
#include <vector>

namespace unbraid::ica {
namespace {

constexpr py::ssize_t kMaxLevels = 64;

struct Field {
  std::string_view name;
  float* data;
  std::vector<py::ssize_t> shape, steps;
  Domain domain;

  // Borrows the sampler's memory, so it must never reach Python code that could keep it.
  py::array view() const {
    std::vector<py::ssize_t> strides = steps;
    for (py::ssize_t& stride : strides) stride *= sizeof(float);
    return py::array_t<float>(shape, strides, data, py::tuple());  // given any owner, pybind11 does not copy
  }
};

std::vector<Field> fields(Sampler& sampler) {
  using enum Domain;
  Chain& chain = sampler.chain;
  const Index count = chain.components(), genes = chain.genes();
  std::vector<Field> found;
  const auto add_vector = [&](std::string_view name, auto&& vector, Domain domain) {
    found.push_back({name, vector.data(), {vector.size()}, {1}, domain});
  };
  const auto add_matrix = [&](std::string_view name, Matrix& matrix, Domain domain) {
    found.push_back({name, matrix.data(), {matrix.rows(), count}, {1, matrix.rows()}, domain});
  };
  const auto add_transposed = [&](std::string_view name, Matrix& matrix, Domain domain) {
    found.push_back({name, matrix.data(), {count, matrix.rows()}, {matrix.rows(), 1}, domain});
  };
  const auto sign = [&](Positive factor) { return chain.options.positive == factor ? kNotNegative : kFinite; };

  found.push_back({"data", chain.data.data(), {genes, chain.samples()}, {1, genes}, kFinite});
  add_matrix("weights", chain.weights, sign(Positive::kWeights));
  add_matrix("local_precision", chain.local_precision, kPositive);
  add_transposed("activities", chain.activities, sign(Positive::kActivities));
  add_transposed("activity_precision", chain.activity_precision, kPositive);
  add_vector("tau", chain.tau, kPositive);
  add_vector("tau0", chain.tau0, kPositive);
  add_vector("slab_variance", chain.slab_variance, kPositive);
  add_vector("dense", chain.dense, kNotNegative);
  add_vector("noise_variance", chain.noise_variance, kPositive);
  add_vector("floor", chain.floor, kNotNegative);
  add_vector("residual_squares", chain.residual_squares, kNotNegative);
  if (const Index k = chain.gene_offset(); k != Chain::kAbsent) {
    add_vector("gene_offsets", chain.weights.col(k), kFinite);
  }
  if (const Index k = chain.sample_offset(); k != Chain::kAbsent) {
    add_vector("sample_offsets", chain.activities.col(k), kFinite);
  }
  if (chain.pooled()) {
    add_transposed("group_means", chain.group_means, kFinite);
    add_vector("replicate_variance", chain.replicate_variance, kPositive);
  }
  if (chain.options.weight_prior) {
    add_matrix("prior_scale", chain.prior_scale, kPositive);
    add_matrix("prior_sign_odds", chain.prior_sign_odds, kFinite);
  }
  if (auto& summary = sampler.summary) {
    add_matrix("weight_mean", summary->weight_mean, kFinite);
    add_matrix("weight_variance", summary->weight_variance, kNotNegative);
    add_matrix("thresholds", summary->thresholds, kNotNegative);
    const Index levels = summary->thresholds.rows();
    found.push_back(
        {"exceedances", summary->exceedances.data(), {levels, genes, count}, {genes, 1, levels * genes}, kNotNegative});
  }
  return found;
}

Field find_field(Sampler& sampler, const std::string& name) {
  for (Field& field : fields(sampler)) {
    if (field.name == name) return std::move(field);
  }
  throw py::key_error("this chain has no array named " + name);
}

py::array copy_of(const Field& field) { return field.view().attr("copy")("K"); }

}  // namespace

void require_domain(const Floats& values, const std::string& name, Domain domain) {
  const auto entries = Vector::Map(values.data(), values.size());
  if (domain == Domain::kFiniteOrMissing) return require(!entries.isInf().any(), name + " must not be infinite");
  require(entries.isFinite().all(), name + " must be finite");
  require(domain != Domain::kNotNegative || (entries >= 0).all(), name + " must not be negative");
  require(domain != Domain::kPositive || (entries > 0).all(), name + " must be positive");
}

py::array read_field(Sampler& sampler, const std::string& name) { return copy_of(find_field(sampler, name)); }

void write_field(Sampler& sampler, const std::string& name, const Floats& values) {
  const Field field = find_field(sampler, name);
  require_domain(values, name, field.domain);
  field.view()[py::ellipsis()] = values;
}

void start_summary(Sampler& sampler, const Floats& thresholds) {
  require_shape(thresholds, "thresholds", {kAnySize, sampler.chain.components()});
  require(thresholds.shape(0) <= kMaxLevels, "thresholds must have at most " + std::to_string(kMaxLevels) + " levels");
  require_domain(thresholds, "thresholds", Domain::kNotNegative);
  sampler.summary = Summary(sampler.chain, Matrix::Map(thresholds.data(), thresholds.shape(0), thresholds.shape(1)));
}

py::dict read_state(Sampler& sampler) {
  const py::object scalar = py::module_::import("numpy").attr("asarray");
  py::dict state;
  for (const Field& field : fields(sampler)) {
    if (field.name != "data") state[py::cast(field.name)] = copy_of(field);
  }
  state["sweeps"] = scalar(sampler.chain.sweeps);
  if (sampler.summary) state["recorded"] = scalar(sampler.summary->recorded);
  return state;
}

void restore_state(Sampler& sampler, const py::object& mapping) {
  const py::dict state(mapping);
  const auto counter = [&](const char* name) {
    const py::int_ count(py::object{state[name]});
    require(count >= py::int_(0) && count.attr("bit_length")() < py::int_(63), std::string(name) + " is out of range");
    return count.cast<std::uint64_t>();
  };
  if (state.contains("thresholds")) {
    start_summary(sampler, Floats(py::object(state["thresholds"])));
    sampler.summary->recorded = counter("recorded");
  } else {
    sampler.summary.reset();
  }
  if (state.contains("sweeps")) sampler.chain.sweeps = counter("sweeps");
  for (const auto& [key, values] : state) {
    const std::string name = py::str(key);
    if (name == "sweeps" || name == "recorded") continue;
    write_field(sampler, name, Floats(py::reinterpret_borrow<py::object>(values)));
  }
}

}  // namespace unbraid::ica

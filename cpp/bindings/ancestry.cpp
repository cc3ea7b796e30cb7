// Bindings of the HMM.
#include <optional>
#include <variant>
#include <vector>

#include "ancestry/hmm.hpp"
#include "ancestry/summaries.hpp"
#include "bindings/ancestry_checks.hpp"

namespace unbraid {
namespace {

using namespace ancestry;
std::vector<Segment> checked_segments(const Indices& segments, py::ssize_t targets, py::ssize_t steps) {
  require_shape(segments, "segments", {kAnySize, 3});
  std::vector<Segment> checked;
  for (const std::int64_t* row = segments.data(); checked.size() < extent(segments, 0); row += 3) {
    require(row[0] >= 0 && row[0] < targets && row[1] >= 0 && row[1] <= row[2] && row[2] <= steps,
            "segments must be rows of (target, begin, end) within the data");
    checked.push_back({std::size_t(row[0]), std::size_t(row[1]), std::size_t(row[2])});
  }
  return checked;
}

using ConstantArguments = std::tuple<Array<float>, Array<float>>;
using PulseArguments = std::tuple<Array<float>, Array<float>, float, bool>;
using ChainArguments = std::variant<ConstantArguments, PulseArguments>;

ConstantChain checked_chain(const ConstantArguments& arguments, std::size_t sources, py::ssize_t) {
  const auto& [start, change] = arguments;
  const auto states = static_cast<py::ssize_t>(state_count(sources));
  require_shape(start, "start", {states});
  require_shape(change, "change", {states, states});
  return {view(start), view(change)};
}

PulseChain checked_chain(const PulseArguments& arguments, std::size_t sources, py::ssize_t steps) {
  const auto& [proportions, morgans, generations, haploid] = arguments;
  require_shape(proportions, "proportions", {static_cast<py::ssize_t>(sources)});
  require_shape(morgans, "morgans", {steps});
  return {view(proportions), view(morgans), generations, haploid};
}

// Checks what the HMM's functions share, and calls body(hmm), which checks the rest.
template <class Body>
auto with_hmm(const Array<float>& emissions, const Indices& segments, const ChainArguments& chain, Body&& body) {
  require_shape(emissions, "emissions", {kAnySize, kAnySize, kAnySize});
  const std::size_t sources = sources_of_states(emissions.shape(2));
  const auto parts = checked_segments(segments, emissions.shape(0), emissions.shape(1));
  const auto check = [&](const auto& arguments) {
    return Chain(checked_chain(arguments, sources, emissions.shape(1)));
  };
  return body(Hmm{emissions.data(), extent(emissions, 1), sources, parts, std::visit(check, chain)});
}

Array<double> tile_log_likelihoods(const Array<float>& emissions, const Indices& segments, const ChainArguments& chain,
                                   py::ssize_t threads) {
  return with_hmm(emissions, segments, chain, [&](const Hmm& hmm) {
    std::size_t tiles = 0;
    for (const Segment& segment : hmm.segments) tiles = std::max(tiles, (segment.length() + kTile - 1) / kTile);
    Array<double> out({hmm.segments.size(), tiles});
    std::fill_n(out.mutable_data(), out.size(), 0.0);
    run(threads, log_likelihoods, hmm, out.mutable_data(), tiles);
    return out;
  });
}

void write_posteriors(const Array<float>& emissions, const Indices& segments, const ChainArguments& chain,
                      Array<float>& out, py::ssize_t threads) {
  with_hmm(emissions, segments, chain, [&](const Hmm& hmm) {
    require_shape(out, "out", {emissions.shape(0), emissions.shape(1), emissions.shape(2)});
    run(threads, posteriors, hmm, out.mutable_data());
  });
}

void write_path(const Array<float>& emissions, const Indices& segments, const ChainArguments& chain,
                const std::optional<Array<std::uint64_t>>& seeds, Array<std::uint8_t>& out, py::ssize_t threads) {
  with_hmm(emissions, segments, chain, [&](const Hmm& hmm) {
    require_shape(out, "out", {emissions.shape(0), emissions.shape(1)});
    if (!seeds) return run(threads, viterbi, hmm, out.mutable_data());
    require_shape(*seeds, "seeds", {emissions.shape(0)});
    run(threads, sample_path, hmm, seeds->data(), out.mutable_data());
  });
}

bool write_basic_posteriors(const Array<std::int8_t>& genotypes, const Array<std::int32_t>& ancestral,
                            const Array<std::int32_t>& derived, std::pair<float, float> prior, const Indices& segments,
                            const ConstantArguments& chain, Array<float>& out, py::ssize_t threads) {
  const SourceCounts counts = checked_counts(ancestral, derived);
  require_shape(genotypes, "genotypes", {kAnySize, ancestral.shape(0)});
  require_shape(out, "out", {genotypes.shape(0), genotypes.shape(1), py::ssize_t(state_count(counts.sources))});
  const auto parts = checked_segments(segments, genotypes.shape(0), genotypes.shape(1));
  return run(threads, basic_posteriors, CalledGenotypes{genotypes.data(), counts, prior.first, prior.second}, parts,
             checked_chain(chain, counts.sources, 0), out.mutable_data());
}

Array<double> sums_over_sites(const Array<float>& posterior, const Indices& bounds, const Indices& cuts) {
  require_shape(posterior, "posterior", {kAnySize, kAnySize});
  require_shape(bounds, "bounds", {posterior.shape(0) + 1});
  require(all_up_to(bounds, std::size_t{1} << 62), "bounds must not be negative");
  require_partition(cuts, "cuts", posterior.shape(0), posterior.shape(0));
  Array<double> out({cuts.size() - 1, posterior.shape(1)});
  double* sums = out.mutable_data();
  const py::gil_scoped_release release;
  sum_over_sites(posterior.data(), extent(posterior, 1), bounds.data(), view(cuts), sums);
  return out;
}

}  // namespace

PYBIND11_MODULE(UNBRAID_MODULE, module) {
  using namespace py::literals;
  bind_evidence(module);
  module.attr("TILE") = kTile;
  module.attr("LARGEST_COUNT") = kLargestCount;
  // Arrays that are written to must not be converted: the caller would never see the copy.
  module.def("log_likelihoods", &tile_log_likelihoods, "emissions"_a, "segments"_a, "chain"_a, "threads"_a);
  module.def("posteriors", &write_posteriors, "emissions"_a, "segments"_a, "chain"_a, "out"_a.noconvert(), "threads"_a);
  module.def("path", &write_path, "emissions"_a, "segments"_a, "chain"_a, "seeds"_a, "out"_a.noconvert(), "threads"_a);
  module.def("basic_posteriors", &write_basic_posteriors, "genotypes"_a, "ancestral"_a, "derived"_a, "prior"_a,
             "segments"_a, "chain"_a, "out"_a.noconvert(), "threads"_a);
  module.def("sum_over_sites", &sums_over_sites, "posterior"_a, "bounds"_a, "cuts"_a);
}

}  // namespace unbraid

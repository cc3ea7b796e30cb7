#include <pybind11/stl.h>

#include <algorithm>
#include <vector>

#include "bindings/support.hpp"
#include "genotypes/calls.hpp"
#include "genotypes/pileup.hpp"
#include "genotypes/vcf.hpp"

namespace unbraid {
namespace {

using genotypes::Call;

bool all_within(std::span<const std::int64_t> values, std::int64_t lowest, std::int64_t end) {
  return std::ranges::all_of(values, [=](std::int64_t value) { return value >= lowest && value < end; });
}

void unpack_calls(const Array<std::uint8_t>& records, const Array<std::int64_t>& samples,
                  const Array<std::int64_t>& sites, Array<Call>& out, py::ssize_t first_column, bool record_per_site,
                  bool high_bits_first, std::array<Call, 4> call_of_code) {
  require_shape(records, "records", {kAnySize, kAnySize});
  require_shape(samples, "samples", {kAnySize});
  require_shape(sites, "sites", {kAnySize});
  require_shape(out, "out", {samples.size(), kAnySize});
  require(records.size() > 0, "records must not be empty");
  require(first_column >= 0 && first_column <= out.shape(1) - sites.size(), "out must have a column for each site");
  require(std::ranges::count(call_of_code, genotypes::kMissing) == 1, "exactly one code must mean missing");
  const py::ssize_t slots = 4 * records.shape(1);
  require(all_within(view(samples), 0, record_per_site ? slots : records.shape(0)), "samples must lie in records");
  require(all_within(view(sites), -1, record_per_site ? records.shape(0) : slots), "sites must lie in records");
  if (out.size() == 0) return;

  const genotypes::PackedMatrix matrix{view(records), static_cast<std::size_t>(records.shape(1)), high_bits_first,
                                       call_of_code};
  const auto unpack = record_per_site ? genotypes::unpack_site_records : genotypes::unpack_sample_records;
  Call* first = out.mutable_data() + first_column;
  const py::gil_scoped_release release;
  unpack(matrix, view(samples), view(sites), first, static_cast<std::size_t>(out.shape(1)));
}

template <void (*recode)(std::span<Call>, const std::uint8_t*)>
void recode_where(Array<Call>& calls, const Array<bool>& where) {
  require_shape(calls, "calls", {kAnySize});
  require_shape(where, "where", {calls.size()});
  const std::span values(calls.mutable_data(), static_cast<std::size_t>(calls.size()));
  const py::gil_scoped_release release;
  recode(values, reinterpret_cast<const std::uint8_t*>(where.data()));
}

void add_alleles(const Array<Call>& calls, Array<std::uint32_t>& counts) {
  require_shape(calls, "calls", {kAnySize});
  require_shape(counts, "counts", {2, calls.size()});
  std::uint32_t* first = counts.mutable_data();
  const py::gil_scoped_release release;
  genotypes::add_alleles(view(calls), first, first + calls.size());
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

py::dict parse_vcf_lines(const py::bytes& text, std::size_t first_line, std::size_t sample_count,
                         std::vector<std::size_t> calls, std::vector<std::size_t> depths,
                         std::vector<std::size_t> likelihoods, bool use_pl, bool use_gl) {
  for (const auto* samples : {&calls, &depths, &likelihoods}) {
    require(samples->size() <= sample_count &&
                std::ranges::all_of(*samples, [=](std::size_t sample) { return sample < sample_count; }),
            "samples must be below sample_count, and each asked for once");
  }
  const genotypes::VcfRequest request{sample_count,           std::move(calls), std::move(depths),
                                      std::move(likelihoods), use_pl,           use_gl};
  const auto lines = static_cast<std::string_view>(text);
  genotypes::VcfColumns columns;
  try {
    const py::gil_scoped_release release;
    columns = genotypes::parse_vcf_lines(lines, request);
  } catch (const genotypes::VcfError& error) {
    throw py::value_error(std::to_string(first_line + error.line) + ": " + error.what());
  }
  py::list contig_names;
  for (const std::string& name : columns.contig_names) contig_names.append(py::bytes(name));
  using namespace py::literals;
  return py::dict("line_count"_a = columns.line_count, "contig_names"_a = contig_names,
                  "contig"_a = to_array(columns.contig), "pos"_a = to_array(columns.pos),
                  "ref"_a = to_array(columns.ref), "alt"_a = to_array(columns.alt),
                  "ancestral"_a = to_array(columns.ancestral), "fault"_a = to_array(columns.fault),
                  "calls"_a = to_array(columns.calls), "depths"_a = to_array(columns.depths),
                  "likelihoods"_a = to_array(columns.likelihoods));
}

// Keeps the GIL, which guards the pileup. A call takes milliseconds.
void add_reads(genotypes::Pileup& pileup, std::string_view lines, std::int32_t first_row,
               const Array<std::int64_t>& pos, const Array<std::uint8_t>& alleles) {
  require_shape(pos, "pos", {kAnySize});
  require_shape(alleles, "alleles", {2, pos.size()});
  pileup.add_reads(lines, {first_row, view(pos), alleles.data(), alleles.data() + pos.size()});
}

py::dict pileup_counts(const genotypes::Pileup& pileup) {
  py::list classes;
  for (const auto& [group, deaminated] : pileup.classes) classes.append(py::make_tuple(group, deaminated));
  using namespace py::literals;
  return py::dict("classes"_a = classes, "bases"_a = to_array(pileup.bases), "skipped"_a = pileup.skipped,
                  "unclassified"_a = pileup.unclassified);
}

}  // namespace

PYBIND11_MODULE(UNBRAID_MODULE, module) {
  using namespace py::literals;
  // Arrays that are written to must not be converted: the caller would never see the copy.
  module.def("unpack_calls", &unpack_calls, "records"_a, "samples"_a, "sites"_a, "out"_a.noconvert(), py::kw_only(),
             "first_column"_a, "record_per_site"_a, "high_bits_first"_a, "call_of_code"_a);
  module.def("swap_alleles", &recode_where<genotypes::swap_alleles>, "calls"_a.noconvert(), "where"_a);
  module.def("make_haploid", &recode_where<genotypes::make_haploid>, "calls"_a.noconvert(), "where"_a);
  module.def("add_alleles", &add_alleles, "calls"_a, "counts"_a.noconvert());
  module.def("parse_vcf_lines", &parse_vcf_lines, "text"_a, py::kw_only(), "first_line"_a, "sample_count"_a, "calls"_a,
             "depths"_a, "likelihoods"_a, "use_pl"_a, "use_gl"_a);
  py::class_<genotypes::Pileup>(module, "Pileup", py::module_local())
      .def(py::init([](std::size_t min_mapq, std::size_t min_baseq, std::size_t min_length, std::size_t deam_bases) {
             return genotypes::Pileup({min_mapq, min_baseq, min_length, deam_bases});
           }),
           py::kw_only(), "min_mapq"_a, "min_baseq"_a, "min_length"_a, "deam_bases"_a)
      .def("add_reads", &add_reads, "lines"_a, "first_row"_a, "pos"_a, "alleles"_a)
      .def("counts", &pileup_counts);
}

}  // namespace unbraid

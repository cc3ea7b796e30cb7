// Parses the data lines of a VCF into columns, decoding only the samples and fields asked for.
//
// htslib builds a whole record for each line, and fetching from it in Python doubles that time: over two passes'
// worth, where this takes a fraction of one (bench/speed_readers.py). The tests compare the two.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "genotypes/calls.hpp"

namespace unbraid::genotypes {

// Why a record cannot be used. The order is that of `Fault` in unbraid/ancestry/io/dataset.py.
enum class Fault : std::uint8_t { none, failed_filter, not_a_snp, multiallelic, reference_block };

struct VcfRequest {
  std::size_t sample_count;
  std::vector<std::size_t> call_samples;        // decode GT for these
  std::vector<std::size_t> depth_samples;       // AD
  std::vector<std::size_t> likelihood_samples;  // PL, or else GL
  bool use_pl;
  bool use_gl;
};

// Alleles are upper-case letters, or 0 where there is none. Samples' fields are missing in records with a fault.
struct VcfColumns {
  std::size_t line_count = 0;
  std::vector<std::string> contig_names;  // one for each run of records on the same contig
  std::vector<std::int32_t> contig;
  std::vector<std::int64_t> pos;
  std::vector<std::uint8_t> ref, alt, ancestral, fault;
  std::vector<Call> calls;            // [samples, records]
  std::vector<std::uint16_t> depths;  // [samples, records, 2]; empty if no record has AD
  std::vector<float> likelihoods;     // [samples, records, 3], the largest 1; empty if no record has any
};

struct VcfError : std::runtime_error {
  VcfError(std::size_t line_index, const std::string& problem) : std::runtime_error(problem), line(line_index) {}
  std::size_t line;  // counted from 0 within the text
};

VcfColumns parse_vcf_lines(std::string_view text, const VcfRequest& request);

}  // namespace unbraid::genotypes

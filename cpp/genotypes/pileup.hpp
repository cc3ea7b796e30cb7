// Counts the bases that reads show at given sites, by read group and terminal deamination. htslib decodes BAM and CRAM,
// and hands the reads over as lines of SAM.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace unbraid::genotypes {

struct ReadFilter {
  std::size_t min_mapq, min_baseq, min_length;
  std::size_t deam_bases;  // how far from a read's ends deamination is looked for
};

// The sites of one contig.
struct ContigSites {
  std::int32_t first_row;             // of the panel
  std::span<const std::int64_t> pos;  // one-based and sorted
  const std::uint8_t *ref, *alt;
};

// Why a read over a site does not count there. unbraid/ancestry/io/alignments.py words these, in the same order.
enum Skip { kFlagged, kMappingQuality, kLength, kBaseQuality, kTransitionAtEnd, kThirdAllele, kSkipReasons };

struct ReadClass {
  std::string group;
  bool deaminated;
};

class Pileup {
 public:
  explicit Pileup(const ReadFilter& filter) : filter_(filter) {}

  // Each line must cover a site. One without an MD tag may end in "*R:Z:" and the assembly's bases under the read.
  void add_reads(std::string_view lines, const ContigSites& sites);

  std::vector<ReadClass> classes;
  std::vector<std::int32_t> bases;  // the row of the panel, the class and the allele of each base counted
  std::array<std::int64_t, kSkipReasons> skipped{};
  std::int64_t unclassified = 0;  // reads for which the assembly's bases were not known

 private:
  struct Read;

  void add_read(const Read& read, const ContigSites& sites);
  std::int32_t class_of(const Read& read);

  ReadFilter filter_;
  std::unordered_map<std::string, std::vector<std::int32_t>> counted_by_mate_;
};

}  // namespace unbraid::genotypes

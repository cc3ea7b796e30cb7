#include "genotypes/pileup.hpp"

#include <algorithm>
#include <stdexcept>

#include "genotypes/text.hpp"

namespace unbraid::genotypes {
namespace {

constexpr unsigned kPaired = 0x1, kReverse = 0x10;
// Unmapped, secondary, failed the vendor's checks, duplicate, supplementary.
constexpr unsigned kUnusable = 0x4 | 0x100 | 0x200 | 0x400 | 0x800;

// Bases that are aligned one to one.
struct Match {
  std::int64_t offset, position, length;
  std::int64_t earlier;  // aligned bases before these
};

std::int64_t whole_number(std::string_view text) {
  if (const auto number = parse_integer<std::uint32_t>(text)) return *number;
  throw std::invalid_argument("a read has a field that is not a number");
}

// Removes the digits that start `text`, and returns their value.
std::int64_t take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.empty() ? 0 : whole_number(digits);
}

char upper(char letter) { return static_cast<char>(letter & ~0x20); }

// The assembly's base under a read's nth aligned base if the MD tag says that they differ, and otherwise 0.
char mismatch_at(std::string_view tag, std::int64_t n) {
  while ((n -= take_number(tag)) >= 0 && !tag.empty()) {
    if (tag[0] == '^') {
      tag.remove_prefix(std::min(tag.find_first_of("0123456789"), tag.size()));
    } else if (n-- == 0) {
      return upper(tag[0]);
    } else {
      tag.remove_prefix(1);
    }
  }
  return 0;
}

bool is_transition(char first, char second) {
  const auto [low, high] = std::minmax(first, second);
  return (low == 'C' && high == 'T') || (low == 'A' && high == 'G');
}

}  // namespace

struct Pileup::Read {
  void parse(std::string_view line) {
    Splitter fields(line, '\t');
    std::array<std::string_view, 11> fixed;
    for (std::string_view& field : fixed) field = fields.next();
    name = fixed[0];
    flag = static_cast<unsigned>(whole_number(fixed[1]));
    start = whole_number(fixed[3]);
    mapping_quality = whole_number(fixed[4]);
    mate_start = whole_number(fixed[7]);
    bases = fixed[9] == "*" ? "" : fixed[9];
    qualities = fixed[10].size() == bases.size() ? fixed[10] : "";
    parse_cigar(fixed[5]);
    group = "all";
    mismatches = assembly = std::nullopt;
    while (!fields.done()) {
      const std::string_view tag = fields.next();
      if (tag.size() < 5) continue;
      if (tag.starts_with("RG:")) group = tag.substr(5);
      if (tag.starts_with("MD:")) mismatches = tag.substr(5);
      if (tag.starts_with("*R:")) assembly = tag.substr(5);
    }
  }

  void parse_cigar(std::string_view cigar) {
    matches.clear();
    end = start;
    for (std::int64_t offset = 0, aligned = 0, length = take_number(cigar); !cigar.empty();
         length = take_number(cigar)) {
      const char step = cigar[0];
      cigar.remove_prefix(1);
      const bool is_match = step == 'M' || step == '=' || step == 'X';
      if (is_match && offset + length <= std::ssize(bases)) matches.push_back({offset, end, length, aligned});
      if (is_match) aligned += length;
      if (is_match || step == 'I' || step == 'S') offset += length;
      if (is_match || step == 'D' || step == 'N') end += length;
    }
  }

  std::optional<std::size_t> offset_at(std::int64_t position) const {
    for (const Match& match : matches) {
      const std::int64_t into = position - match.position;
      if (into >= 0 && into < match.length) return match.offset + into;
    }
    return std::nullopt;
  }

  // The assembly's base, or 0 if it is not known to differ from the read's.
  char assembly_at(std::int64_t offset) const {
    for (const Match& match : matches) {
      const std::int64_t into = offset - match.offset, place = match.position + into - start;
      if (into < 0 || into >= match.length) continue;
      if (mismatches) return mismatch_at(*mismatches, match.earlier + into);
      if (assembly && place < std::ssize(*assembly)) return upper((*assembly)[place]);
    }
    return 0;
  }

  // Damage is C to T at either end of the molecule or, in double-stranded libraries, G to A at its 3' end. Files hold
  // the forward strand, on which a reverse read's C to T appears as G to A.
  bool is_deaminated(std::size_t reach) const {
    const auto damaged = [&](std::size_t offset, bool c_to_t, bool g_to_a) {
      if (c_to_t && bases[offset] == 'T') return assembly_at(offset) == 'C';
      return g_to_a && bases[offset] == 'A' && assembly_at(offset) == 'G';
    };
    const bool reverse = flag & kReverse;
    for (std::size_t i = 0; i < std::min(reach, bases.size()); ++i) {
      if (damaged(i, true, reverse) || damaged(bases.size() - 1 - i, !reverse, true)) return true;
    }
    return false;
  }

  std::string_view name, bases, qualities, group;
  std::optional<std::string_view> mismatches, assembly;
  unsigned flag;
  std::size_t mapping_quality;
  std::int64_t start, end, mate_start;
  std::vector<Match> matches;
};

void Pileup::add_reads(std::string_view lines, const ContigSites& sites) {
  Read read;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    read.parse(line);
    if (read.flag & kUnusable) {
      ++skipped[kFlagged];
    } else if (read.mapping_quality < filter_.min_mapq) {
      ++skipped[kMappingQuality];
    } else if (read.bases.empty() || read.bases.size() < filter_.min_length) {
      ++skipped[kLength];
    } else {
      add_read(read, sites);
    }
  }
}

void Pileup::add_read(const Read& read, const ContigSites& sites) {
  // Overlapping mates come from one molecule, which must count once.
  std::vector<std::int32_t> taken, counted;
  if (read.flag & kPaired) {
    if (auto mate = counted_by_mate_.extract(std::string(read.name))) taken = std::move(mate.mapped());
  }
  const bool mate_follows = read.flag & kPaired && read.start <= read.mate_start && read.mate_start < read.end;
  std::optional<std::int32_t> read_class;
  std::size_t site = std::ranges::lower_bound(sites.pos, read.start) - sites.pos.begin();
  for (; site < sites.pos.size() && sites.pos[site] < read.end; ++site) {
    const auto row = static_cast<std::int32_t>(sites.first_row + site);
    const auto offset = read.offset_at(sites.pos[site]);
    if (!offset || std::ranges::count(taken, row) > 0) continue;
    const char base = read.bases[*offset], ref = sites.ref[site], alt = sites.alt[site];
    if (!read.qualities.empty() && static_cast<std::uint8_t>(read.qualities[*offset] - '!') < filter_.min_baseq) {
      ++skipped[kBaseQuality];
    } else if (is_transition(ref, alt) && std::min(*offset, read.bases.size() - 1 - *offset) < filter_.deam_bases) {
      // Here damage looks like the other allele. Both alleles are left out, so that neither is favoured.
      ++skipped[kTransitionAtEnd];
    } else if (base != ref && base != alt) {
      ++skipped[kThirdAllele];
    } else {
      if (!read_class) read_class = class_of(read);
      bases.insert(bases.end(), {row, *read_class, base != ref});
      if (mate_follows) counted.push_back(row);
    }
  }
  if (!counted.empty()) counted_by_mate_[std::string(read.name)] = std::move(counted);
}

std::int32_t Pileup::class_of(const Read& read) {
  unclassified += filter_.deam_bases > 0 && !read.mismatches && !read.assembly;
  const bool deaminated = read.is_deaminated(filter_.deam_bases);
  const auto same = [&](const ReadClass& known) { return known.deaminated == deaminated && known.group == read.group; };
  const auto number = static_cast<std::size_t>(std::ranges::find_if(classes, same) - classes.begin());
  if (number == classes.size()) classes.push_back({std::string(read.group), deaminated});
  return static_cast<std::int32_t>(number);
}

}  // namespace unbraid::genotypes

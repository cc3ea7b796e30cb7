// Decodes single fields of a VCF record. Each decoder returns nothing for text that the format does not allow.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "genotypes/calls.hpp"
#include "genotypes/text.hpp"

namespace unbraid::genotypes {

// How a record numbers its alleles. REF is 0.
struct AlleleNumbers {
  std::size_t alt;
  std::size_t count;
};

inline bool is_absent(std::string_view field) { return field.empty() || field == "."; }

// strtod follows the locale, and not every standard library has from_chars for floating point.
inline std::optional<double> parse_decimal(std::string_view text) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text == "inf" || text == "Inf") return sign * std::numeric_limits<double>::infinity();
  double digits = 0;
  double scale = 1;
  bool after_point = false;
  bool has_digit = false;
  for (; !text.empty() && text[0] != 'e' && text[0] != 'E'; text.remove_prefix(1)) {
    if (text[0] == '.' && !after_point) {
      after_point = true;
    } else if (text[0] >= '0' && text[0] <= '9') {
      digits = 10 * digits + (text[0] - '0');
      scale *= after_point ? 10 : 1;
      has_digit = true;
    } else {
      return std::nullopt;
    }
  }
  if (!has_digit) return std::nullopt;
  if (text.empty()) return sign * digits / scale;
  const auto exponent = parse_integer<int>(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
  if (!exponent) return std::nullopt;
  return sign * digits / scale * std::pow(10.0, *exponent);
}

// Alleles other than REF and the one ALT base (`*`, `<*>`) count as unknown.
inline std::optional<Call> parse_genotype(std::string_view text, AlleleNumbers alleles) {
  if (text.starts_with('/') || text.starts_with('|')) text.remove_prefix(1);
  if (text.empty()) return kMissing;
  const std::size_t separator = text.find_first_of("/|");
  const std::array pieces{text.substr(0, separator), separator == text.npos ? "." : text.substr(separator + 1)};
  int refs = 0;
  int alts = 0;
  for (const std::string_view piece : pieces) {
    if (piece == ".") continue;
    const auto allele = parse_integer<std::size_t>(piece);
    if (!allele || *allele >= alleles.count) return std::nullopt;
    refs += *allele == 0;
    alts += *allele == alleles.alt;
  }
  if (refs + alts == 2) return static_cast<Call>(alts);
  if (refs + alts == 1) return alts == 1 ? kOneSecond : kOneFirst;
  return kMissing;
}

inline std::optional<std::array<std::uint16_t, 2>> parse_depths(std::string_view text, AlleleNumbers alleles) {
  std::array<std::uint16_t, 2> depths{};
  if (is_absent(text)) return depths;
  std::size_t allele = 0;
  for (Splitter values(text, ','); !values.done(); ++allele) {
    const std::string_view value = values.next();
    const auto depth = value == "." ? std::optional<std::uint32_t>(0) : parse_integer<std::uint32_t>(value);
    if (!depth) return std::nullopt;
    if (allele == 0 || allele == alleles.alt) {
      depths[allele != 0] = static_cast<std::uint16_t>(std::min<std::uint32_t>(*depth, UINT16_MAX));
    }
  }
  if (allele != alleles.count) return std::nullopt;
  return depths;
}

// `to_log10` is 1 for GL and -0.1 for PL.
inline std::optional<std::array<float, 3>> parse_likelihoods(std::string_view text, AlleleNumbers alleles,
                                                             double to_log10) {
  constexpr std::array<float, 3> flat{1, 1, 1};
  if (is_absent(text) || alleles.count == 1) return flat;
  const auto count = static_cast<std::size_t>(std::ranges::count(text, ',')) + 1;
  const bool haploid = count == alleles.count;
  if (!haploid && count != alleles.count * (alleles.count + 1) / 2) return std::nullopt;
  const std::size_t heterozygote = haploid ? 0 : alleles.alt * (alleles.alt + 1) / 2;
  const std::array<std::size_t, 3> wanted{0, heterozygote, heterozygote + alleles.alt};

  std::array<double, 3> logs{};
  Splitter values(text, ',');
  for (std::size_t index = 0; index < count; ++index) {
    const std::string_view value = values.next();
    if (value == ".") return flat;
    const auto number = parse_decimal(value);
    if (!number || std::isnan(*number)) return std::nullopt;
    for (std::size_t genotype = 0; genotype < 3; ++genotype) {
      if (index == wanted[genotype]) logs[genotype] = *number * to_log10;
    }
  }
  const double best = std::ranges::max(logs);
  if (!std::isfinite(best)) return flat;
  constexpr double ln10 = 2.302585092994046;
  constexpr double lowest_log10 = -30;  // keeps the result a normal float
  std::array<float, 3> likelihoods{};
  for (std::size_t genotype = 0; genotype < 3; ++genotype) {
    likelihoods[genotype] = std::exp(static_cast<float>(ln10 * std::max(logs[genotype] - best, lowest_log10)));
  }
  if (haploid) likelihoods[1] = (likelihoods[0] + likelihoods[2]) / 2;
  return likelihoods;
}

}  // namespace unbraid::genotypes

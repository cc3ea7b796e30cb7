// Pieces of the text formats, VCF and SAM.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace unbraid::genotypes {

// Hands out the pieces of a text between separators. Fields are too short for memchr to pay.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : text_(text), separator_(separator) {}

  bool done() const { return start_ > text_.size(); }
  std::string_view rest() const { return done() ? std::string_view{} : text_.substr(start_); }

  // Empty once the pieces are used up.
  std::string_view next() {
    if (done()) return {};
    std::size_t end = start_;
    while (end < text_.size() && text_[end] != separator_) ++end;
    const std::string_view piece(text_.data() + start_, end - start_);
    start_ = end + 1;
    return piece;
  }

 private:
  std::string_view text_;
  char separator_;
  std::size_t start_ = 0;
};

template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace unbraid::genotypes

// A few long segments would leave lanes and threads idle, so they are cut into pieces. A first pass multiplies out each
// piece's matrices. Those products give the forward and backward values at every cut, and the pieces are then
// independent. Where the cuts lie depends on the segments alone, not on the number of threads.
#pragma once

#include <span>
#include <vector>

#include "ancestry/batch.hpp"

namespace unbraid::ancestry {

// The first pass grows with the cube of the states, and beyond this costs more than it saves.
inline constexpr std::size_t kMostSourcesCut = 3;

class Pieces {
 public:
  Pieces(std::span<const Segment> segments, std::span<const float> start)
      : segments_(segments),
        pieces_(segments.begin(), segments.end()),
        start_(Eigen::VectorXf::Map(start.data(), start.size()).cast<double>()) {}

  std::span<const Segment> all() const { return pieces_; }

  // Cuts the segments if that is worth a second pass over them.
  bool cut() {
    std::size_t total = 0, longest = 0;
    for (const Segment& segment : segments_) {
      total += segment.length();
      longest = std::max(longest, segment.length());
    }
    if (longest < kShortestCut || longest * kFewSegments < total) return false;
    const std::size_t length = (total / (kPieces * kTile) + 1) * kTile;
    pieces_.clear();
    for (const Segment& segment : segments_) {
      for (std::size_t begin = segment.begin; begin < segment.end; begin += length) {
        pieces_.push_back({segment.target, begin, std::min(begin + length, segment.end)});
        links_.push_back({.continued = begin + length < segment.end});
      }
    }
    return true;
  }

  template <class Rows>
  void record(const Batch& batch, const Rows& transfer) {
    for (std::size_t lane = 0; lane < batch.count; ++lane) {
      links_[batch.index[lane]].transfer = Eigen::MatrixXd::NullaryExpr(
          start_.size(), start_.size(), [&](Eigen::Index from, Eigen::Index to) { return transfer[from][to][lane]; });
    }
  }

  // Carries the forward and backward values across the cuts.
  void join() {
    Eigen::VectorXd predicted = start_, backward;
    for (Link& link : links_) {
      link.predicted = predicted / predicted.sum();
      predicted = link.continued ? link.transfer.transpose().lazyProduct(link.predicted).eval() : start_;
    }
    for (std::size_t piece = links_.size(); piece-- > 0;) {
      Link& link = links_[piece];
      if (link.continued) link.later = links_[piece + 1].predicted.cwiseProduct(backward).normalized();
      if (!link.continued) backward.setOnes(start_.size());
      backward = link.transfer.lazyProduct(backward).eval().normalized();
    }
  }

  // Changes the ends of the lanes that begin or end at a cut.
  template <class Ends>
  Ends ends(const Batch& batch, Ends ends) const {
    for (std::size_t lane = 0; lane < batch.count && !links_.empty(); ++lane) {
      const Link& link = links_[batch.index[lane]];
      ends.continued[lane] = link.continued;
      for (Eigen::Index s = 0; s < start_.size(); ++s) {
        ends.predicted[s][lane] = static_cast<float>(link.predicted[s]);
        if (link.continued) ends.later[s][lane] = static_cast<float>(link.later[s]);
      }
    }
    return ends;
  }

 private:
  static constexpr std::size_t kShortestCut = 4096, kFewSegments = 4, kPieces = 128;

  struct Link {
    bool continued;  // by the next piece
    Eigen::MatrixXd transfer{};
    Eigen::VectorXd predicted{}, later{};
  };

  std::span<const Segment> segments_;
  std::vector<Segment> pieces_;
  std::vector<Link> links_;  // one for each piece, once they are cut
  Eigen::VectorXd start_;
};

}  // namespace unbraid::ancestry

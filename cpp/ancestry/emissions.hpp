// The two sources of emissions. Each loads a tile, and then gives at(step) one emission for each state.
#pragma once

#include <utility>
#include <vector>

#include "ancestry/hmm.hpp"

namespace unbraid::ancestry {

template <class Space>
class StoredEmissions {
 public:
  StoredEmissions(Space space, const Hmm& hmm) : space_(space), hmm_(hmm), tile_(kTile * space.size()) {}

  void load(const Batch& batch, std::size_t first) {
    interleave(batch.tile(hmm_.emissions, hmm_.steps, space_.size(), first), tile_.size(), 1.0f, tile_.data());
  }

  void at(std::size_t step, typename Space::PerState& out) const {
    for (std::size_t s = 0; s < space_.size(); ++s) out[s] = tile_[step * space_.size() + s];
  }

 private:
  Space space_;
  const Hmm& hmm_;
  std::vector<Lanes> tile_;
};

// Tabulates each genotype's chance. When all lanes are on the same sites, the lanes share out the tabulating.
template <class Space>
class CalledEmissions {
 public:
  CalledEmissions(Space space, const CalledGenotypes& data, std::atomic<bool>& in_range)
      : space_(space), data_(data), in_range_(in_range), ancestral_(kTile * space.sources()), derived_(ancestral_) {}

  void load(const Batch& batch, std::size_t first) {
    shared_ = batch.shares_steps();
    interleave(checked(batch.tile(data_.genotypes, data_.counts.sites, 1, first), kLanes, -1, 2), kTile, -1.0f,
               genotypes_.data());
    const std::size_t steps = shared_ ? kShare : kTile, size = steps * space_.sources();
    if (point_to_table(batch.segments[0], first, steps * space_.size())) return;
    const auto rows = [&](const std::int32_t* counts) {
      const auto own = checked(batch.tile(counts, 0, space_.sources(), first), shared_ ? 1 : kLanes, 0, kLargestCount);
      return shared_ ? deal(own.data[0], own.size[0], size) : own;
    };
    interleave(rows(data_.counts.ancestral), size, 0.0f, ancestral_.data());
    interleave(rows(data_.counts.derived), size, 0.0f, derived_.data());
    tabulate(steps);
  }

  void at(std::size_t step, typename Space::PerState& out) const {
    const Lanes genotype = genotypes_[step];
    const auto choose = [&](Lanes none, Lanes one, Lanes two) {
      return genotype < 0 ? broadcast(1) : genotype == 0 ? none : genotype == 1 ? one : two;
    };
    if (shared_) {
      const std::size_t lane = step / kShare;
      for (std::size_t s = 0; s < space_.size(); ++s) {
        const auto& [none, one, two] = table_[step % kShare * space_.size() + s];
        out[s] = choose(broadcast(none[lane]), broadcast(one[lane]), broadcast(two[lane]));
      }
    } else {
      for (std::size_t s = 0; s < space_.size(); ++s) {
        const auto& [none, one, two] = table_[step * space_.size() + s];
        out[s] = choose(none, one, two);
      }
    }
  }

 private:
  static constexpr std::size_t kShare = kTile / kLanes, kKeptBytes = 8 << 20;

  // Returns whether the tile's table is filled already. The next batch is likely to be other targets on the same sites,
  // so tables that serve all lanes are kept.
  bool point_to_table(const Segment& segment, std::size_t first, std::size_t cells) {
    const std::size_t tile = first / kTile;
    const std::size_t slot = shared_ && (tile + 1) * cells * sizeof(*table_) <= kKeptBytes ? tile : 0;
    tables_.resize(std::max(tables_.size(), (slot + 1) * cells));
    table_ = &tables_[slot * cells];
    sites_of_slot_.resize(shared_ ? std::max(sites_of_slot_.size(), slot + 1) : 0);
    const std::pair sites(segment.begin + first, segment.end);
    return shared_ && std::exchange(sites_of_slot_[slot], sites) == sites;
  }

  // Looks at the first `lanes` rows, and fetches what follows them for the next tile.
  template <class T>
  Rows<const T> checked(const Rows<const T>& rows, std::size_t lanes, int lowest, std::uint32_t highest) {
    using Unsigned = std::make_unsigned_t<T>;
    Unsigned furthest = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::span row(rows.data[lane], rows.size[lane]);
      for (const T value : row) furthest = std::max(furthest, static_cast<Unsigned>(value - lowest));
      prefetch_bytes(row.data(), std::ssize(std::as_bytes(row)), row.size_bytes());
    }
    if (furthest > highest - lowest) in_range_ = false;
    return rows;
  }

  // Cuts one row into pieces of `size`, one for each lane.
  static Rows<const std::int32_t> deal(const std::int32_t* row, std::size_t total, std::size_t size) {
    Rows<const std::int32_t> rows;
    for (std::size_t lane = 0; lane * size < total; ++lane) {
      rows.data[lane] = row + lane * size;
      rows.size[lane] = std::min(size, total - lane * size);
    }
    return rows;
  }

  [[gnu::noinline, gnu::flatten]] void tabulate(std::size_t steps) {
    ByGenotype<Lanes>* __restrict out = table_;
    for (std::size_t step = 0; step < steps; ++step, out += space_.size()) {
      const auto counts = [&](std::size_t k) {
        const std::size_t cell = step * space_.sources() + k;
        return AlleleCounts<Lanes>{ancestral_[cell] + data_.ancestral_prior, derived_[cell] + data_.derived_prior};
      };
      space_.for_each([&](std::size_t s, std::size_t k, std::size_t l) {
        const auto [weights, total] = two_alleles(counts(k), counts(l), k == l);
        const Lanes scale = 1 / total;
        out[s] = {weights.none * scale, weights.one * scale, weights.two * scale};
      });
    }
  }

  Space space_;
  CalledGenotypes data_;
  std::atomic<bool>& in_range_;
  bool shared_ = false;
  std::array<Lanes, kTile> genotypes_{};
  std::vector<Lanes> ancestral_, derived_;
  std::vector<ByGenotype<Lanes>> tables_;  // [slots, steps, states]
  std::vector<std::pair<std::size_t, std::size_t>> sites_of_slot_;
  ByGenotype<Lanes>* table_ = nullptr;  // the present tile's
};

}  // namespace unbraid::ancestry

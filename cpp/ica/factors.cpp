// Draws of the weights given the activities, and the reverse. Either way the rows are independent regressions on the
// other factor, so a tile of kLanes rows stays in cache while its columns are drawn one after another.
#include <limits>

#include "ica/activity_prior.hpp"
#include "ica/collapsed.hpp"
#include "ica/missing.hpp"
#include "ica/moves.hpp"
#include "ica/orthogonal.hpp"
#include "ica/products.hpp"

namespace unbraid::ica {
namespace {

constexpr Index kTilesPerTask = 64 / kLanes;

// Replaces each column k of the tile by draw(k, projection), where `projection` is what the other columns leave of
// the data, projected on regressor k. data_projections(first) gives that of the data itself for a block of columns.
// Returns how much the new tile lowers each row's sum of squares.
template <class Projections, class Draw>
Lanes scan_columns(Panel& tile, const Matrix& gram, const Projections& data_projections, const Draw& draw) {
  Lanes explained = Lanes::Zero();
  const Index columns = tile.cols();
  for (Index first = 0; first < columns; first += kBlock) {
    const Index end = std::min(first + kBlock, columns);
    const Block without_earlier = data_projections(first) - multiply(tile, 0, gram, 0, first, first);
    const Block later = multiply(tile, end, gram, end, first, columns - end);
    for (Index k = first; k < end; ++k) {
      Lanes remaining = without_earlier.col(k - first);
      Lanes overlap = later.col(k - first);
      for (Index other = k + 1; other < end; ++other) overlap += tile.col(other) * gram(other, k);
      for (Index other = first; other < k; ++other) remaining -= tile.col(other) * gram(other, k);
      const Lanes drawn = draw(k, remaining - overlap);
      tile.col(k) = drawn;
      explained += drawn * (2.0f * remaining - drawn * gram(k, k));
    }
  }
  return explained;
}

// Turns standard normal `noise` into a draw with the given precision and mean `linear / precision`, truncated at zero
// in the first `positive` lanes.
EIGEN_ALWAYS_INLINE Lanes draw_normal(const Lanes& linear, const Lanes& precision, const Lanes& noise, Index positive,
                                      Random& random) {
  const Lanes sd = precision.rsqrt();
  const Lanes standard_mean = linear * sd;
  if (positive == 0) return (standard_mean + noise) * sd;
  Lanes standard = standard_mean + noise;
  for (Index lane = 0; lane < positive; ++lane) {
    if (standard[lane] <= 0) standard[lane] = static_cast<float>(random.normal_excess(-standard_mean[lane]));
  }
  return standard * sd;
}

void store_panel(const Panel& panel, Matrix& matrix, Index first_row) {
  for (Index k = 0; k < panel.cols(); ++k) store_lanes(panel.col(k), matrix.col(k), first_row);
}

struct GeneTile {
  Panel data, weights, local_precision;
};

using GeneTiles = std::array<GeneTile, kTilesPerTask>;

// A matrix's columns lie pages apart, so each visit to one reads several tiles' worth.
void load_tiles(const Matrix& matrix, Index first, float fill, GeneTiles& tiles, Panel GeneTile::* part) {
  const Index count = std::min(kTilesPerTask, ceil_div(matrix.rows() - first, kLanes));
  for (Index tile = 0; tile < count; ++tile) (tiles[tile].*part).resize(kLanes, matrix.cols());
  for (Index column = 0; column < matrix.cols(); ++column) {
    for (Index tile = 0; tile < count; ++tile) {
      (tiles[tile].*part).col(column) = load_lanes(matrix.col(column), first + tile * kLanes, fill);
    }
  }
}

void project_residuals(const Chain& chain, const Matrix& gram, const GeneTile& tile, Index first, Turn& turn) {
  for (Index slot = 0; slot < turn.count; slot += kBlock) {
    const Block block = multiply(tile.data, 0, chain.activities, 0, turn.first + slot, chain.samples()) -
                        multiply(tile.weights, 0, gram, 0, turn.first + slot, chain.columns());
    for (Index c = 0; c < std::min(kBlock, turn.count - slot); ++c) {
      store_lanes(block.col(c), turn.projections.col(slot + c), first);
    }
  }
}

[[gnu::flatten]] void draw_weight_tile(Chain& chain, const Matrix& gram, const Vector& gene_precision, Index first,
                                       GeneTile& tile, Random random) {
  const Index rows = std::min(kLanes, chain.genes() - first);
  const Lanes data_precision = load_lanes(gene_precision, first);
  const Vector noise = random.normals(kLanes * chain.columns());
  const auto projections = [&](Index k) { return multiply(tile.data, 0, chain.activities, 0, k, chain.samples()); };
  const auto draw = [&](Index k, const Lanes& projection) -> Lanes {
    if (k == chain.sample_offset()) return tile.weights.col(k);
    const Lanes precision = data_precision * gram(k, k) + tile.local_precision.col(k) + chain.slab_precision(k);
    const Lanes drawn = draw_normal(data_precision * projection, precision, noise.segment<kLanes>(kLanes * k),
                                    chain.positive_weights(k) ? rows : 0, random);
    if (!chain.has_sign_prior(k)) return drawn;
    // A Metropolis step turns that draw under even odds into one under the prior's.
    const Lanes gain = sign_gains(tile.weights.col(k), drawn, load_lanes(chain.prior_sign_odds.col(k), first));
    return where_less(-gain, random.exponentials(), drawn, tile.weights.col(k));
  };
  const Lanes explained = scan_columns(tile.weights, gram, projections, draw);
  store_panel(tile.weights, chain.weights, first);

  Lanes total = Lanes::Zero();
  for (Index j = 0; j < chain.samples(); ++j) total += tile.data.col(j).square();
  // A perfect fit must not round to a negative sum.
  store_lanes((total - explained).max(total * std::numeric_limits<float>::epsilon()), chain.residual_squares, first);
}

struct ActivityPrior {
  Matrix mean, precision;  // samples by columns
};

[[gnu::flatten]] void draw_activity_tile(Chain& chain, const Products& products, const ActivityPrior& prior,
                                         Index first, Random random) {
  Panel tile;
  load_panel(chain.activities, first, tile);
  const Index rows = std::min(kLanes, chain.samples() - first);
  Panel cross = Panel::Zero(kLanes, chain.columns() + kBlock);
  cross.topLeftCorner(rows, chain.columns()) = products.cross.middleCols(first, rows).transpose();
  const Vector noise = random.normals(kLanes * chain.columns());
  const auto projections = [&](Index k) -> Block { return cross.middleCols<kBlock>(k); };
  const auto draw = [&](Index k, const Lanes& projection) -> Lanes {
    if (k == chain.gene_offset() || (chain.options.orthogonal && k < chain.components())) return tile.col(k);
    const Lanes precision = load_lanes(prior.precision.col(k), first, 1.0f);
    return draw_normal(projection + precision * load_lanes(prior.mean.col(k), first), precision + products.gram(k, k),
                       noise.segment<kLanes>(kLanes * k), chain.positive_activities(k) ? rows : 0, random);
  };
  scan_columns(tile, products.gram, projections, draw);
  store_panel(tile, chain.activities, first);
}

}  // namespace

void draw_weights(Chain& chain, const Step& step) {
  const Matrix gram = weighted_products(chain.activities, Vector::Ones(chain.samples()), Matrix(), step).gram;
  const Vector gene_precision = chain.gene_precision();
  const Index tiles = ceil_div(chain.genes(), kLanes);
  Turn turn(chain);
  step.for_each(ceil_div(tiles, kTilesPerTask), [&](Index task) {
    GeneTiles loaded;
    const Index begin = task * kTilesPerTask;
    load_tiles(chain.data, begin * kLanes, 0.0f, loaded, &GeneTile::data);
    load_tiles(chain.weights, begin * kLanes, 0.0f, loaded, &GeneTile::weights);
    load_tiles(chain.local_precision, begin * kLanes, 1.0f, loaded, &GeneTile::local_precision);
    for (Index tile = begin; tile < std::min(tiles, begin + kTilesPerTask); ++tile) {
      draw_weight_tile(chain, gram, gene_precision, tile * kLanes, loaded[tile - begin], step.random(tile));
      project_residuals(chain, gram, loaded[tile - begin], tile * kLanes, turn);
    }
  });
  draw_collapsed(chain, gram, turn, step.random(tiles));
  discount_missing(chain, step);
}

void draw_activities(Chain& chain, const Step& step) {
  const Products products = weighted_products(chain.weights, chain.gene_precision(), chain.data, step);
  ActivityPrior prior{Matrix(chain.samples(), chain.columns()), Matrix(chain.samples(), chain.columns())};
  for (Index k = 0; k < chain.columns(); ++k) {
    prior.mean.col(k) = activity_prior_mean(chain, k);
    prior.precision.col(k) = activity_prior_precision(chain, k);
  }
  const Index tiles = ceil_div(chain.samples(), kLanes);
  step.for_each(tiles,
                [&](Index tile) { draw_activity_tile(chain, products, prior, tile * kLanes, step.random(tile)); });
  if (chain.options.orthogonal) draw_orthogonal_activities(chain, products, step.random(tiles));
}

}  // namespace unbraid::ica

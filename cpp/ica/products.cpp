#include "ica/products.hpp"

namespace unbraid::ica {
namespace {

constexpr Index kRowsInCache = 320;     // a panel of this depth leaves room in the first-level cache
constexpr Index kColumnsPerTask = 288;  // enough to repay each task's transposing of its panel

// A tile of the factor's columns, weighted and laid on their side.
void load_transposed(const Matrix& factor, const Vector& precision, Index first_column, Index first_row, Index rows,
                     Panel& panel) {
  const Index columns = std::min(kLanes, factor.cols() - first_column);
  for (Index lane = 0; lane < columns; ++lane) {
    panel.row(lane).head(rows) =
        factor.col(first_column + lane).segment(first_row, rows).array() * precision.segment(first_row, rows);
  }
}

// Fills up to kLanes rows of factor'·W·other, in columns `begin` to `end`.
void fill_strip(const Matrix& factor, const Vector& precision, const Matrix& other, Index first, Index begin, Index end,
                Matrix& result) {
  Panel panel = Panel::Zero(kLanes, std::min(kRowsInCache, factor.rows()));
  Panel sums = Panel::Zero(kLanes, ceil_div(end - begin, kBlock) * kBlock);
  for (Index row = 0; row < factor.rows(); row += kRowsInCache) {
    const Index depth = std::min(kRowsInCache, factor.rows() - row);
    load_transposed(factor, precision, first, row, depth, panel);
    for (Index column = begin; column < end; column += kBlock) {
      sums.middleCols<kBlock>(column - begin) += multiply(panel, 0, other, row, column, depth);
    }
  }
  for (Index column = begin; column < end; ++column) store_lanes(sums.col(column - begin), result.col(column), first);
}

}  // namespace

Block multiply(const Panel& panel, Index from, const Matrix& matrix, Index row, Index column, Index depth) {
  std::array<const float*, kBlock> columns;
  std::array<Lanes, kBlock> sums;
#pragma GCC unroll 6
  for (Index c = 0; c < kBlock; ++c) {
    columns[c] = matrix.data() + std::min(column + c, matrix.cols() - 1) * matrix.rows() + row;
    sums[c].setZero();
  }
  const float* source = panel.data() + from * kLanes;
  for (Index d = 0; d < depth; ++d) {
    const Lanes lanes = Lanes::Map(source + d * kLanes);
#pragma GCC unroll 6
    for (Index c = 0; c < kBlock; ++c) sums[c] += lanes * columns[c][d];
  }
  Block block;
#pragma GCC unroll 6
  for (Index c = 0; c < kBlock; ++c) block.col(c) = sums[c];
  return block;
}

Products weighted_products(const Matrix& factor, const Vector& precision, const Matrix& data, const Step& step) {
  const Index columns = factor.cols();
  Products products{Matrix(columns, columns), Matrix(columns, data.cols())};
  const Index strips = ceil_div(columns, kLanes);
  const Index cross_tasks = strips * ceil_div(data.cols(), kColumnsPerTask);
  step.for_each(cross_tasks + strips, [&](Index task) {
    if (task < cross_tasks) {
      const Index begin = task / strips * kColumnsPerTask;
      const Index end = std::min(begin + kColumnsPerTask, data.cols());
      fill_strip(factor, precision, data, task % strips * kLanes, begin, end, products.cross);
    } else {  // the upper triangle, longest strips first so that the threads finish together
      const Index first = (task - cross_tasks) * kLanes;
      fill_strip(factor, precision, factor, first, first, columns, products.gram);
    }
  });
  products.gram.triangularView<Eigen::StrictlyLower>() = products.gram.transpose();
  return products;
}

}  // namespace unbraid::ica

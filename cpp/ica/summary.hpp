// What is kept of each sweep. The data fix only the product of the factors, so each draw is first put on one scale:
// activities get a root mean square of 1, about their mean if gene offsets can absorb that.
#pragma once

#include "common/parallel.hpp"
#include "ica/chain.hpp"

namespace unbraid::ica {

// Per component.
struct Scaling {
  explicit Scaling(const Chain& chain);

  Vector centre, scale;
  Vector strength;  // the norm of the rescaled weights
};

struct Summary {
  Summary(const Chain& chain, Matrix chosen_thresholds);

  void record(const Chain& chain, const Scaling& scaling, const Workers& workers);
  void keep(const std::vector<Index>& kept);

  std::uint64_t recorded = 0;
  Matrix weight_mean, weight_variance;  // genes by components
  Matrix thresholds;                    // levels by components
  Matrix exceedances;                   // (levels times genes) by components
};

}  // namespace unbraid::ica

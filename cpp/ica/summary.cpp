#include "ica/summary.hpp"

#include <cmath>

namespace unbraid::ica {
namespace {

// Welford's update, which single precision can afford; `share` is one over the number of draws, this one included.
void update_moments(const Vector& draw, float share, Matrix::ColXpr mean, Matrix::ColXpr variance) {
  variance.array() = (1 - share) * (variance.array() + share * (draw - mean.array()).square());
  mean.array() += share * (draw - mean.array());
}

}  // namespace

Scaling::Scaling(const Chain& chain)
    : centre(chain.components()), scale(chain.components()), strength(chain.components()) {
  for (Index k = 0; k < chain.components(); ++k) {
    const auto activities = chain.activities.col(k).array();
    centre[k] = chain.gene_offset() == Chain::kAbsent ? 0.0f : activities.mean();
    const float spread = std::sqrt((activities - centre[k]).square().mean());
    scale[k] = spread > 0 ? spread : 1.0f;
    strength[k] = scale[k] * chain.weights.col(k).norm();
  }
}

Summary::Summary(const Chain& chain, Matrix chosen_thresholds)
    : weight_mean(Matrix::Zero(chain.genes(), chain.components())),
      weight_variance(weight_mean),
      thresholds(std::move(chosen_thresholds)),
      exceedances(Matrix::Zero(thresholds.rows() * chain.genes(), chain.components())) {}

void Summary::record(const Chain& chain, const Scaling& scaling, const Workers& workers) {
  const float share = 1 / static_cast<float>(++recorded);
  const Index genes = chain.genes();
  workers.for_each(chain.components(), [&](Index k, std::size_t) {
    const Vector weights = chain.weights.col(k) * scaling.scale[k];
    update_moments(weights, share, weight_mean.col(k), weight_variance.col(k));
    for (Index level = 0; level < thresholds.rows(); ++level) {
      const float threshold = thresholds(level, k);
      float* counts = &exceedances(level * genes, k);
      for (Index i = 0; i < genes; ++i) counts[i] += static_cast<float>(std::abs(weights[i]) > threshold);
    }
  });
}

void Summary::keep(const std::vector<Index>& kept) {
  for (Matrix* matrix : {&weight_mean, &weight_variance, &thresholds, &exceedances}) {
    keep_columns(*matrix, kept);
  }
}

}  // namespace unbraid::ica

// Totals of a posterior over stretches of the genome.
#pragma once

#include <cstdint>
#include <span>

namespace unbraid::ancestry {

// out[part, state] sums posterior[windows, states] over the sites of the windows cuts[part]..cuts[part + 1]. Window w
// holds the sites bounds[w]..bounds[w + 1].
inline void sum_over_sites(const float* posterior, std::size_t states, const std::int64_t* bounds,
                           std::span<const std::int64_t> cuts, double* out) {
  for (std::size_t part = 0; part + 1 < cuts.size(); ++part) {
    for (std::size_t s = 0; s < states; ++s) {
      const auto term = [&](std::int64_t w) {
        return posterior[w * states + s] * static_cast<float>(static_cast<std::int32_t>(bounds[w + 1] - bounds[w]));
      };
      // Adding four terms among themselves first spares most of the waits for the running total.
      double total = 0;
      std::int64_t w = cuts[part];
      for (; w + 4 <= cuts[part + 1]; w += 4) total += (term(w) + term(w + 1)) + (term(w + 2) + term(w + 3));
      for (; w < cuts[part + 1]; ++w) total += term(w);
      *out++ = total;
    }
  }
}

}  // namespace unbraid::ancestry

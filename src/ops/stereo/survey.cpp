#include "ops/stereo/survey.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

namespace anywarp::ops::stereo {
namespace {

constexpr int band_rows = 7;
constexpr int window_columns = 7;
/// Between the windows that are tried.
constexpr int column_step = 2;
constexpr int most_bands = 48;

/// A few rows of an image. Its windows are numbered by their first columns.
struct Band {
  Band(std::span<const std::uint32_t> colours, int width, int top) {
    const int height = static_cast<int>(colours.size()) / width;
    std::vector<float> sums(width);
    std::vector<float> squares(width);
    for (int row = 0; row < band_rows; ++row) {
      const auto line = colours.subspan(std::size_t{1} * width * std::min(top + row, height - 1));
      const auto grey = [&](int x) { return static_cast<float>(line[std::clamp(x, 0, width - 1)] >> 24); };
      for (int x = 0; x < width; ++x) {
        // With a slight blur, fine texture still correlates at a shift of half a pixel.
        const float value = (grey(x - 1) + 2 * grey(x) + grey(x + 1)) / 4 - 128;
        greys[row].push_back(value);
        sums[x] += value;
        squares[x] += value * value;
      }
    }
    for (int x = 0; x + window_columns <= width; ++x) {
      const auto mean_of = [&](const std::vector<float>& columns) {
        return std::accumulate(&columns[x], &columns[x] + window_columns, 0.0F) /
               (band_rows * window_columns);
      };
      means.push_back(mean_of(sums));
      const float variance = mean_of(squares) - means.back() * means.back();
      scales.push_back(variance > 1 ? 1 / std::sqrt(variance) : 0);
    }
  }

  std::array<std::vector<float>, band_rows> greys;
  std::vector<float> means;
  /// One over each window's standard deviation, or zero if it has no texture.
  std::vector<float> scales;
};

/// A row for each window of the left band, with its correlation with each of the right's.
std::vector<float> correlations(const Band& left, const Band& right) {
  const std::size_t width = left.greys[0].size();
  const std::size_t count = left.means.size();
  std::vector<float> products(width * width);
  for (std::size_t x = 0; x < width; ++x) {
    for (int row = 0; row < band_rows; ++row) {
      const float grey = left.greys[row][x];
      for (std::size_t other = 0; other < width; ++other)
        products[x * width + other] += grey * right.greys[row][other];
    }
  }
  std::vector<float> scores(count * count);
  for (std::size_t x = 0; x < count; ++x) {
    const float mean = left.means[x];
    const float scale = left.scales[x];
    for (std::size_t other = 0; other < count; ++other) {
      float sum = 0;
      for (std::size_t k = 0; k < window_columns; ++k) sum += products[(x + k) * width + other + k];
      scores[x * count + other] = (sum * (1.0F / (band_rows * window_columns)) - mean * right.means[other]) *
                                  scale * right.scales[other];
    }
  }
  return scores;
}

/// The disparity of left window `x`, or NaN unless it and its match are each other's best by far.
float clear_match(const std::vector<float>& scores, int count, int x) {
  const auto score = [&](int left, int right) { return scores[left * count + right]; };
  const float* row = &scores[std::size_t{1} * x * count];
  const auto best = static_cast<int>(std::max_element(row, row + count) - row);
  if (row[best] < 0.8F || best == 0 || best == count - 1) return NAN;
  // The constant lets a pattern's repeat count as a rival where it merely falls between two pixels.
  const float rival = 1 - 1.5F * (1 - row[best]) - 0.05F;
  for (int other = 0; other < count; ++other) {
    if (std::abs(other - best) > 2 && score(x, other) > rival) return NAN;
    if (std::abs(other - x) > 2 && score(other, best) > rival) return NAN;
  }
  const float peak = (row[best - 1] - row[best + 1]) / (2 * (row[best - 1] + row[best + 1] - 2 * row[best]));
  return static_cast<float>(x - best) - peak;
}

}  // namespace

Survey match_sparsely(std::span<const std::uint32_t> left, std::span<const std::uint32_t> right, int width) {
  const int tops = static_cast<int>(left.size()) / width - band_rows + 1;
  const int count = width - window_columns + 1;
  if (tops < 1 || count < 1) return {};
  const int row_step = std::max((tops + most_bands - 1) / most_bands, 3);
  std::vector<std::vector<float>> found((tops + row_step - 1) / row_step);
  std::vector<std::size_t> textured(found.size());
  parallel_for(found.size(), [&](std::size_t band) {
    const int top = static_cast<int>(band) * row_step;
    const Band own(left, width, top);
    const std::vector<float> scores = correlations(own, Band(right, width, top));
    for (int x = 0; x < count; x += column_step) {
      found[band].push_back(clear_match(scores, count, x));
      textured[band] += own.scales[x] > 0 ? 1 : 0;
    }
  });

  Survey survey{std::accumulate(textured.begin(), textured.end(), std::size_t{0})};
  // A floor's disparity changes by up to half a pixel from one row to the next.
  const float slant = 1 + static_cast<float>(row_step) / 2;
  for (std::size_t band = 0; band < found.size(); ++band) {
    for (std::size_t i = 0; i < found[band].size(); ++i) {
      const auto agrees = [&](std::size_t other_band, std::size_t other, float within) {
        return other_band < found.size() && other < found[band].size() &&
               std::abs(found[other_band][other] - found[band][i]) < within;
      };
      if ((agrees(band, i - 2, 1.5F) || agrees(band, i + 2, 1.5F)) &&
          (agrees(band - 1, i, slant) || agrees(band + 1, i, slant)))
        survey.disparities.push_back(found[band][i]);
    }
  }
  std::ranges::sort(survey.disparities);
  return survey;
}

}  // namespace anywarp::ops::stereo

#include <cmath>
#include <functional>
#include <map>

#include "io/colmap.hpp"
#include "io/image_file.hpp"
#include "io/lines.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

/// A name, and K, R and t row by row.
PhotoFile read_middlebury_line(Lines& line, const fs::path& folder) {
  constexpr std::size_t count = 21;
  line.drop_comment(count + 1);
  if (line.words.size() <= count)
    line.fail(fmt::format("expected a name and {} numbers, but got {} words", count, line.words.size()));
  const std::size_t first = line.words.size() - count;
  const auto row = [&](std::size_t which) {
    return Vec3{line.number<double>(first + 3 * which), line.number<double>(first + 3 * which + 1),
                line.number<double>(first + 3 * which + 2)};
  };
  const Vec3<double> last = row(2);
  const Vec3<double> across = row(0) * (1 / last.z);
  const Vec3<double> down = row(1) * (1 / last.z);
  if (down.x != 0 || last.x != 0 || last.y != 0)
    line.fail("expected zeros below the diagonal of K, which is the first 9 of 21 numbers");
  const std::string name = line.text_of(0, first);
  PhotoFile photo{name,
                  folder / name,
                  {1, 1, across.x, down.y, across.z, down.z, across.y, {row(3), row(4), row(5)}, row(6)}};
  if (const char* fault = photo.camera.fault(); fault != nullptr)
    line.fail(fmt::format("{}: {}", name, fault));
  return photo;
}

/// The file gives no sizes. An image that was scaled or turned is told by its centre, or by another with the
/// same K.
void take_sizes_from_images(std::vector<PhotoFile>& photos) {
  std::map<std::array<double, 4>, const PhotoFile*> first_with;
  for (PhotoFile& photo : photos) {
    Camera& camera = photo.camera;
    const Image image = read_image(photo.path, {.upright = false, .bits = photo.bits});
    std::tie(camera.width, camera.height) = std::pair(image.width, image.height);
    const auto refuse = [&](const std::string& cause) {
      fail_on(photo.path, fmt::format("its size of {} x {} disagrees with its camera, {}", image.width,
                                      image.height, cause));
    };
    const auto off_middle = [](double centre, std::size_t size) {
      return centre / static_cast<double>(size) - 0.5;
    };
    const double across = off_middle(camera.cx, image.width);
    const bool is_scaled = std::abs(across) > 0.2 &&
                           std::abs(across - off_middle(camera.cy, image.height)) < 0.15 * (across + 0.5);
    const bool is_turned = std::abs(across) > 0.1 && std::hypot(off_middle(camera.cx, image.height),
                                                                off_middle(camera.cy, image.width)) < 0.04;
    if (is_scaled || is_turned) refuse(fmt::format("whose centre is at ({:g}, {:g})", camera.cx, camera.cy));
    const PhotoFile& first =
        *first_with.emplace(std::array{camera.fx, camera.fy, camera.cx, camera.cy}, &photo).first->second;
    if (first.camera.width != image.width || first.camera.height != image.height)
      refuse(
          fmt::format("which also took {} at {} x {}", first.name, first.camera.width, first.camera.height));
  }
}

void scale_alike(std::vector<PhotoFile>& photos) {
  unsigned bits = 8;
  for (std::size_t i = 0; i < photos.size() && bits < 16; ++i) {
    // An image that is missing is an error only for those who read it.
    if (std::error_code ignored; fs::is_regular_file(photos[i].path, ignored))
      bits = std::max(bits, ImageFile(photos[i].path).bits_in_use());
  }
  for (PhotoFile& photo : photos) photo.bits = bits;
}

PhotoSet read_middlebury(const fs::path& list) {
  const std::string text = read_text(list);
  Lines lines(list, text);
  if (!lines.next()) fail_on(list, "it is empty");
  lines.drop_comment();
  if (lines.words.size() != 1) lines.fail("expected the number of images alone");
  const auto count = lines.number<std::size_t>(0);
  PhotoSet set{.list = list};
  while (lines.next()) set.photos.push_back(read_middlebury_line(lines, list.parent_path()));
  if (set.photos.size() != count)
    fail_on(list, fmt::format("it lists {} images, but its first line claims {}", set.photos.size(), count));
  sort_photos(set.photos);
  if (const auto twice = std::ranges::adjacent_find(set.photos, {}, &PhotoFile::name);
      twice != set.photos.end())
    fail_on(list, twice->name + " is listed twice");
  scale_alike(set.photos);
  take_sizes_from_images(set.photos);
  return set;
}

}  // namespace

void sort_photos(std::vector<PhotoFile>& photos) { std::ranges::sort(photos, {}, &PhotoFile::name); }

Image PhotoFile::read() const {
  Image image = read_image(path, {.upright = false, .bits = bits});
  if (image.width != camera.width || image.height != camera.height)
    fail_on(path, fmt::format("its size of {} x {} disagrees with its camera's {} x {}", image.width,
                              image.height, camera.width, camera.height));
  return image;
}

PhotoSet read_photo_set(const fs::path& folder) {
  const auto is_middlebury = [](const fs::path& path) {
    const std::string name = path.filename();
    return name.ends_with("_par.txt") && !name.starts_with("._");  // macOS leaves those beside a copy.
  };
  if (is_middlebury(folder)) return read_middlebury(folder);
  std::error_code error;
  std::vector<fs::path> lists(fs::directory_iterator(folder, error), {});
  if (error) fail_on(folder, error.message());
  std::erase_if(lists, std::not_fn(is_middlebury));
  if (lists.size() > 1) fail_on(folder, "it has several *_par.txt files: give the one to use");
  if (lists.size() == 1) return read_middlebury(lists[0]);
  for (const char* list :
       {"sparse/images.bin", "sparse/images.txt", "sparse/0/images.bin", "sparse/0/images.txt"}) {
    if (!fs::exists(folder / list, error)) continue;
    PhotoSet set = read_colmap(folder / list, folder / "images");
    scale_alike(set.photos);
    return set;
  }
  fail_on(folder, "it has no COLMAP model in sparse or sparse/0, and no *_par.txt file");
}

}  // namespace anywarp::io

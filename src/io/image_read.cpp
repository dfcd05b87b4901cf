// From a file of any format to an upright image of 8 bits.

#include <fmt/core.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <bit>

#include "anywarp/error.hpp"
#include "io/file.hpp"
#include "io/image_file.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

unsigned largest_sample(const Raster& raster, std::size_t channel) {
  std::uint16_t largest = 0;
  for (std::size_t i = channel; i < raster.samples.size(); i += raster.channels)
    largest = std::max(largest, raster.samples[i]);
  return largest;
}

/// Samples from `white` up become 255.
Image to_eight_bits(const Raster& raster, unsigned white) {
  std::vector<std::uint8_t> levels(1 << 16, raster.is_negative ? 0 : 255);
  for (unsigned sample = 0; sample < white; ++sample)
    levels[sample] = ((raster.is_negative ? white - sample : sample) * 255 + white / 2) / white;
  const bool has_alpha = raster.channels % 2 == 0;
  const std::size_t alpha = raster.channels - 1;
  // Beside colours of 12 bits, alpha may have 12 or all 16.
  const unsigned opaque = has_alpha && largest_sample(raster, alpha) > white ? raster.most : white;
  const std::size_t step = raster.channels < 3 ? 0 : 1;
  Image image{raster.width, raster.height, decltype(Image::pixels)(raster.width * raster.height)};
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    const std::uint16_t* samples = &raster.samples[i * raster.channels];
    image.pixels[i] = {levels[samples[0]], levels[samples[step]], levels[samples[2 * step]]};
    if (!has_alpha) continue;
    for (std::uint8_t& level : image.pixels[i]) level = (level * samples[alpha] + opaque / 2) / opaque;
  }
  return image;
}

/// The data may lack its header, as in PNG files. What cannot be read counts as upright.
unsigned exif_orientation(std::string_view exif) {
  std::string bytes(exif);
  if (!bytes.starts_with(exif_header)) bytes.insert(0, exif_header);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < exif_format_get_size(entry->format)) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_LONG) return exif_get_long(entry->data, order);
  return entry->format == EXIF_FORMAT_SHORT ? exif_get_short(entry->data, order) : 1;
}

Image turned_upright(Image stored, unsigned orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool is_transposed = orientation > 4;
  const bool starts_right = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const bool starts_below = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
  Image image{stored.width, stored.height, decltype(Image::pixels)(stored.pixels.size())};
  if (is_transposed) std::swap(image.width, image.height);
  for (std::size_t y = 0; y < image.height; ++y) {
    for (std::size_t x = 0; x < image.width; ++x) {
      const std::size_t across = starts_right ? image.width - 1 - x : x;
      const std::size_t down = starts_below ? image.height - 1 - y : y;
      image.pixels[y * image.width + x] =
          stored.pixels[is_transposed ? across * stored.width + down : down * stored.width + across];
    }
  }
  return image;
}

}  // namespace

ImageFile::ImageFile(fs::path path) : path_(std::move(path)), bytes_(read_whole(path_)) {
  if (bytes_.starts_with("\xFF\xD8")) format_ = Format::jpeg;
  if (bytes_.starts_with("\x89PNG")) format_ = Format::png;
  if (bytes_.starts_with("P5") || bytes_.starts_with("P6")) format_ = Format::netpbm;
  if (bytes_.starts_with("II") || bytes_.starts_with("MM")) format_ = Format::tiff;
}

const Raster& ImageFile::raster() {
  if (raster_) return *raster_;
  if (format_ == Format::png) return raster_.emplace(decode_deep_png(path_, bytes_));
  if (format_ == Format::netpbm) return raster_.emplace(decode_netpbm(path_, bytes_));
  if (format_ == Format::tiff) return raster_.emplace(decode_tiff(path_, bytes_));
  fail_on(path_, bytes_.empty() ? "it is empty" : "it is no JPEG, PNG, TIFF, or binary PPM or PGM image");
}

bool ImageFile::has_16_bits() {
  if (format_ == Format::png) {
    const std::string_view header = png_chunk(bytes_, "IHDR");
    return header.size() > 8 && header[8] == 16;
  }
  if (format_ == Format::tiff && read_tiff_tags(path_, bytes_).sample_bits != 16) return false;
  return (format_ == Format::tiff || format_ == Format::netpbm) && raster().most == 65535;
}

unsigned ImageFile::bits_in_use() {
  if (!has_16_bits()) return 8;
  unsigned brightest = 255;
  for (std::size_t channel = 0; channel < (raster().channels < 3 ? 1 : 3); ++channel)
    brightest = std::max(brightest, largest_sample(raster(), channel));
  return (std::bit_width(brightest) + 1) / 2 * 2;
}

unsigned ImageFile::orientation() const {
  if (format_ == Format::jpeg) return exif_orientation(jpeg_exif(bytes_));
  if (format_ == Format::tiff) return read_tiff_tags(path_, bytes_).orientation;
  return format_ == Format::png ? exif_orientation(png_chunk(bytes_, "eXIf")) : 1;
}

Image ImageFile::decode(const ImageOptions& options) {
  if (options.bits && (*options.bits < 8 || *options.bits > 16))
    throw Error(ErrorCode::invalid_argument,
                fmt::format("read_image: expected 8 to 16 bits, but got {}", *options.bits));
  const unsigned bits = options.bits ? *options.bits : bits_in_use();
  const bool has_spare_bits = bits < 16 && has_16_bits();
  Image image;
  if (format_ == Format::jpeg) {
    image = decode_jpeg(path_, bytes_);
  } else if (format_ == Format::png && !has_spare_bits) {
    image = decode_png(path_, bytes_);
  } else {
    image = to_eight_bits(raster(), has_spare_bits ? (1U << bits) - 1 : raster().most);
  }
  raster_.reset();
  return turned_upright(std::move(image), options.upright ? orientation() : 1);
}

Image read_image(const fs::path& path, const ImageOptions& options) {
  return ImageFile(path).decode(options);
}

std::vector<Image> read_images(std::span<const fs::path> paths, ImageOptions options) {
  std::vector<ImageFile> files(paths.begin(), paths.end());
  if (!options.bits) {
    for (ImageFile& file : files) options.bits = std::max(options.bits.value_or(0), file.bits_in_use());
  }
  std::vector<Image> images;
  images.reserve(files.size());
  for (ImageFile& file : files) images.push_back(file.decode(options));
  return images;
}

}  // namespace anywarp::io

// The first page of a TIFF file, through libtiff.

#include <fmt/core.h>
#include <tiffio.h>

#include <algorithm>
#include <cstring>

#include "io/file.hpp"
#include "io/image_file.hpp"

namespace anywarp::io {
namespace {

class TiffReader {
 public:
  TiffReader(std::filesystem::path path, std::string_view bytes) : path_(std::move(path)), bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), [](auto...) { return 1; }, nullptr);
    const auto no_write = [](thandle_t /*self*/, void* /*data*/, tmsize_t /*count*/) { return tmsize_t{-1}; };
    const auto no_close = [](thandle_t /*self*/) { return 0; };
    const auto size = [](thandle_t self) -> toff_t { return static_cast<TiffReader*>(self)->bytes_.size(); };
    tiff_.reset(TIFFClientOpenExt("", "rm", this, read, no_write, seek, no_close, size, nullptr, nullptr,
                                  options.get()));
    require(tiff_ != nullptr);
  }

  /// Its default, or zero, where the file has none.
  template <class T = std::uint16_t>
  T tag(std::uint32_t number) const {
    T value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), number, &value);
    return value;
  }

  Raster decode() {
    Raster raster{tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tag<std::uint32_t>(TIFFTAG_IMAGELENGTH)};
    require_image_size(path_, raster.width, raster.height);
    if ((tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0)
      fail_on(path_, "its first page is only a preview, as in a camera's raw file: develop it first");
    if (tag(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP || tag(TIFFTAG_BITSPERSAMPLE) > 16)
      fail_on(path_, fmt::format("expected integer samples of up to 16 bits, but it has {} of {}",
                                 tag(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP ? "floats" : "integers",
                                 tag(TIFFTAG_BITSPERSAMPLE)));
    std::uint16_t photometric = tag(TIFFTAG_SAMPLESPERPIXEL) < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    TIFFGetField(tiff_.get(), TIFFTAG_PHOTOMETRIC, &photometric);
    if (photometric > PHOTOMETRIC_RGB) {
      convert_colours(raster);
    } else {
      raster.is_negative = photometric == PHOTOMETRIC_MINISWHITE;
      read_samples(raster, photometric == PHOTOMETRIC_RGB ? 3 : 1);
    }
    return raster;
  }

 private:
  /// For palettes, YCbCr, CMYK and Lab, which libtiff turns into RGB of 8 bits.
  void convert_colours(Raster& raster) {
    const std::size_t count = raster.width * raster.height;
    const auto pixels = std::make_unique_for_overwrite<std::uint32_t[]>(count);  // NOLINT(*-c-arrays)
    // Asking for the file's own orientation leaves the rows as they are stored.
    require(TIFFReadRGBAImageOriented(tiff_.get(), raster.width, raster.height, pixels.get(),
                                      tag(TIFFTAG_ORIENTATION), 1) != 0);
    raster.channels = 3;
    raster.most = 255;
    raster.samples.resize(3 * count);
    for (std::size_t i = 0; i < 3 * count; ++i) raster.samples[i] = pixels[i / 3] >> (i % 3 * 8) & 255;
  }

  /// A strip is read as a tile that has the image's width.
  void read_samples(Raster& raster, std::size_t colours) {
    TIFF* tiff = tiff_.get();
    const std::size_t samples = tag(TIFFTAG_SAMPLESPERPIXEL);
    if (samples < colours) fail_on(path_, "it claims to be RGB, but has fewer than three samples a pixel");
    const unsigned bits = tag(TIFFTAG_BITSPERSAMPLE);
    const bool is_signed = tag(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT;
    raster.channels = colours + (samples > colours && has_straight_alpha() ? 1 : 0);
    raster.most = (1U << bits) - 1;

    const bool is_tiled = TIFFIsTiled(tiff) != 0;
    const std::size_t tile_width = is_tiled ? tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : raster.width;
    const std::size_t tile_height =
        is_tiled ? tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                 : std::min<std::size_t>(tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), raster.height);
    const std::size_t planes = tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? raster.channels : 1;
    const std::size_t stride = tag(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : samples;
    const std::size_t row_bytes = (tile_width * stride * bits + 7) / 8;
    if (row_bytes == 0 || tile_height - 1 >= (std::size_t{1} << 31) / row_bytes)
      fail_on(path_, "its strips or tiles are empty, or larger than 2 GiB");
    const auto tile =
        std::make_unique_for_overwrite<std::uint8_t[]>(row_bytes * tile_height);  // NOLINT(*-c-arrays)

    const auto read_tile = [&](std::size_t left, std::size_t top, std::size_t plane) {
      const std::size_t rows = std::min(tile_height, raster.height - top);
      const auto size = static_cast<tmsize_t>(row_bytes * (is_tiled ? tile_height : rows));
      require((is_tiled
                   ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), tile.get(), size)
                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), tile.get(), size)) ==
              size);
      // Memory grows only as data arrives.
      raster.samples.resize((top + rows) * raster.width * raster.channels);
      const std::size_t columns = std::min(tile_width, raster.width - left);
      for (std::size_t y = 0; y < rows; ++y) {
        std::uint16_t* out = &raster.samples[((top + y) * raster.width + left) * raster.channels + plane];
        for (std::size_t channel = 0; channel < raster.channels / planes; ++channel) {
          for (std::size_t x = 0; x < columns; ++x) {
            const unsigned sample = sample_in(&tile[y * row_bytes], x * stride + channel, bits);
            out[x * raster.channels + channel] = is_signed && sample > raster.most / 2 ? 0 : sample;
          }
        }
      }
    };
    for (std::size_t top = 0; top < raster.height; top += tile_height) {
      for (std::size_t left = 0; left < raster.width; left += tile_width) {
        for (std::size_t plane = 0; plane < planes; ++plane) read_tile(left, top, plane);
      }
    }
  }

  /// Whether the first sample after the colours is an alpha that they are not yet multiplied by.
  bool has_straight_alpha() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count > 0 && kinds[0] == EXTRASAMPLE_UNASSALPHA;
  }

  /// libtiff gives 16-bit samples in the host's byte order, and others packed from the highest bit down.
  static unsigned sample_in(const std::uint8_t* row, std::size_t index, unsigned bits) {
    if (bits == 8) return row[index];
    if (bits == 16) {
      std::uint16_t sample = 0;
      std::memcpy(&sample, row + 2 * index, 2);
      return sample;
    }
    const std::size_t end = (index + 1) * bits;
    unsigned word = 0;
    for (std::size_t byte = index * bits / 8; byte * 8 < end; ++byte) word = word << 8 | row[byte];
    return word >> (-end % 8) & ((1U << bits) - 1);
  }

  void require(bool succeeded) const {
    if (!succeeded) fail_on(path_, "cannot read it as TIFF: " + cause_);
  }

  [[gnu::format(printf, 4, 0)]] static int on_error(TIFF* /*tiff*/, void* self, const char* /*module*/,
                                                    const char* format, va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    static_cast<TiffReader*>(self)->cause_ = text.data() + std::strspn(text.data(), ": ");
    return 1;
  }

  static tmsize_t read(thandle_t handle, void* data, tmsize_t count) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    const std::size_t copied =
        self.bytes_.copy(static_cast<char*>(data), count, std::min(self.next_, self.bytes_.size()));
    self.next_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffReader& self = *static_cast<TiffReader*>(handle);
    if (whence == SEEK_CUR) offset += self.next_;
    if (whence == SEEK_END) offset += self.bytes_.size();
    return self.next_ = offset;
  }

  std::filesystem::path path_;
  std::string_view bytes_;
  std::size_t next_ = 0;
  std::string cause_ = "it is damaged";
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace

TiffTags read_tiff_tags(const std::filesystem::path& path, std::string_view bytes) {
  TiffReader reader(path, bytes);
  return {reader.tag(TIFFTAG_BITSPERSAMPLE), reader.tag(TIFFTAG_ORIENTATION)};
}

Raster decode_tiff(const std::filesystem::path& path, std::string_view bytes) {
  return TiffReader(path, bytes).decode();
}

}  // namespace anywarp::io

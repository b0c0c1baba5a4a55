#include "formats/npy.hpp"

#include <algorithm>
#include <charconv>

#include "formats/reading.hpp"
#include "ir/layout.hpp"

namespace anygpu::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// The magic is followed by a major and a minor version, a byte each, and then by the header's size.
constexpr std::size_t header_size_offset = magic.size() + 2;

/// NumPy's code without the byte order, such as "f4".
std::string code_of(DataType type) { return fmt::format("{}{}", name_of(type)[0], size_of(type)); }

DataType from_numpy_type(std::string_view code) {
  for (int i = 0; i <= static_cast<int>(DataType::float16); ++i) {
    if (code_of(static_cast<DataType>(i)) == code) return static_cast<DataType>(i);
  }
  fail<UnsupportedError>(
      "NumPy's type '{}' is unsupported; save the array as bool, or as integers or floats of up to 64 bits",
      code);
}

/// The text that follows `key` in the header's dictionary, from after `open` up to one of `close`.
std::string_view entry(std::string_view header, std::string_view key, char open, std::string_view close) {
  const std::size_t found = header.find(fmt::format("'{}'", key));
  const std::size_t begin = found == header.npos ? found : header.find(open, found + key.size() + 2);
  const std::size_t end = begin == header.npos ? begin : header.find_first_of(close, begin + 1);
  if (end == header.npos) fail_damaged("its .npy header lacks '{}'", key);
  return header.substr(begin + 1, end - begin - 1);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (std::size_t at = 0; (at = text.find_first_not_of(", L", at)) != text.npos;) {
    const auto [end, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) fail_damaged("the shape ({}) in its .npy header is not a list of sizes", text);
    at = end - text.data();
  }
  return shape;
}

SharedBytes byte_swapped(std::span<const std::byte> data, std::size_t size) {
  std::vector<std::byte> swapped(data.begin(), data.end());
  for (std::size_t at = 0; at + size <= swapped.size(); at += size)
    std::reverse(&swapped[at], &swapped[at] + size);
  return SharedBytes(std::move(swapped));
}

ConstantPtr from_column_major(const Constant& array) {
  Shape order = all_axes(std::ssize(array.shape));
  std::reverse(order.begin(), order.end());
  std::vector<std::byte> stored(array.bytes().size());
  copy_elements(array.form, array.bytes().data(), Layout::dense(array.shape, order), array.form,
                stored.data(), Layout::row_major(array.shape));
  return make_constant(array.type, array.form, array.shape, std::move(stored));
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

ConstantPtr read_npy(const SharedBytes& file) {
  const std::string_view bytes = file.text();
  const bool is_version_1 = bytes.size() > magic.size() && bytes[magic.size()] == 1;
  const std::size_t header_start =
      header_size_offset + (is_version_1 ? sizeof(std::uint16_t) : sizeof(std::uint32_t));
  std::size_t header_size = 0;
  if (bytes.size() >= header_start)
    std::memcpy(&header_size, &bytes[header_size_offset], header_start - header_size_offset);
  if (bytes.size() < header_start + header_size) {
    fail<ModelError>("the .npy file is truncated or damaged: it ends within its header, after {} bytes",
                     bytes.size());
  }
  const std::string_view header = bytes.substr(header_start, header_size);
  const std::string_view code = entry(header, "descr", '\'', "'");
  const DataType type = from_numpy_type(code.substr(std::min<std::size_t>(code.size(), 1)));

  SharedBytes data = file.part(bytes.substr(header_start + header_size));
  if (code.starts_with('>')) data = byte_swapped(data.span(), size_of(type));
  const ConstantPtr array = make_weight(type, parse_shape(entry(header, "shape", '(', ")")), data);
  const bool column_major = entry(header, "fortran_order", ':', ",}").find("True") != header.npos;
  return column_major ? from_column_major(*array) : array;
}

std::string npy_header(DataType type, const Shape& shape) {
  std::string dictionary = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                       size_of(type) == 1 ? '|' : '<', code_of(type), fmt::join(shape, ", "),
                                       shape.size() == 1 ? "," : "");
  // Spaces align the data to 64 bytes. The header's start and its final newline count towards them.
  constexpr Index framing = header_size_offset + sizeof(std::uint16_t) + 1;
  dictionary.resize(round_up(std::ssize(dictionary) + framing, 64) - framing, ' ');
  const std::size_t size = dictionary.size() + 1;
  return std::string(magic) + std::string{1, 0, static_cast<char>(size & 255), static_cast<char>(size >> 8)} +
         dictionary + '\n';
}

}  // namespace anygpu::detail

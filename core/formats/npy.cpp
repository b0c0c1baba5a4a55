#include "formats/npy.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "ir/layout.hpp"

namespace anygpu::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// NumPy's code without the byte order, such as "f4".
std::string code_of(DataType type) { return fmt::format("{}{}", name_of(type)[0], size_of(type)); }

DataType from_numpy_type(std::string_view code) {
  for (int i = 0; i <= static_cast<int>(DataType::float16); ++i) {
    if (code_of(static_cast<DataType>(i)) == code) return static_cast<DataType>(i);
  }
  fail<UnsupportedError>("expected bool, an integer or a float of up to 64 bits, found NumPy's type '{}'",
                         code);
}

/// The text that follows `key` in the header's dictionary, from after `open` up to one of `close`.
std::string_view entry(std::string_view header, std::string_view key, char open, std::string_view close) {
  const std::size_t found = header.find(fmt::format("'{}'", key));
  const std::size_t begin = found == header.npos ? found : header.find(open, found + key.size() + 2);
  const std::size_t end = begin == header.npos ? begin : header.find_first_of(close, begin + 1);
  if (end == header.npos) fail<ModelError>("expected '{}' in the .npy header, found none", key);
  return header.substr(begin + 1, end - begin - 1);
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  for (std::size_t at = 0; (at = text.find_first_not_of(", L", at)) != text.npos;) {
    const auto [end, error] =
        std::from_chars(text.data() + at, text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) fail<ModelError>("expected sizes in the .npy header, found ({})", text);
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
  std::vector<std::byte> stored(array.data.span().size());
  copy_elements(array.data.span().data(), Layout::dense(array.shape, order), stored.data(),
                Layout::row_major(array.shape), size_of(storage_type(array.type)));
  return make_constant(array.type, array.shape, std::move(stored));
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

ConstantPtr read_npy(const SharedBytes& file) {
  const std::string_view bytes = file.text();
  const std::size_t header_start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  std::size_t header_size = 0;
  if (bytes.size() >= header_start) std::memcpy(&header_size, &bytes[8], header_start - 8);
  if (bytes.size() < header_start + header_size) {
    fail<ModelError>("expected a whole .npy header, found a file of {} bytes", bytes.size());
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
  dictionary.resize(round_up(std::ssize(dictionary) + 11, 64) - 11, ' ');
  const std::size_t size = dictionary.size() + 1;
  return std::string(magic) + std::string{1, 0, static_cast<char>(size & 255), static_cast<char>(size >> 8)} +
         dictionary + '\n';
}

}  // namespace anygpu::detail

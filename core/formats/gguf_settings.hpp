#pragma once

#include <string>

#include "formats/gguf_file.hpp"

namespace anygpu::detail::gguf {

/// How the angle of a pair of a head's elements follows from the token's position.
struct Rope {
  Index turned;  ///< The elements of a head that turn.
  double base;
  double stretch = 1;    ///< The context is so many times as long as the one that was trained.
  double magnitude = 1;  ///< Multiplies the cosines and the sines.
  /// YaRN stretches only the waves that turn fewer than `slow_turns` times over the trained context, keeps
  /// those that turn more than `fast_turns` times, and blends the rest.
  bool is_yarn = false;
  Index trained_context = 0;
  double fast_turns = 32;
  double slow_turns = 1;

  /// In radians for each position.
  std::vector<float> frequencies() const;
};

/// What the keys say of the network.
struct Settings {
  std::string architecture;
  Index context, width, hidden, layers, heads, key_heads, key_size, value_size;
  float epsilon;
  Rope rope;
};

/// Throws UnsupportedError, with its name, for another architecture and for a key that would change the
/// result and is not handled.
Settings read_settings(const File& file);

}  // namespace anygpu::detail::gguf

#pragma once

#include <string_view>
#include <vector>

namespace spy {

/// A preprocessing token of OpenCL C. The line break that ends a directive is one too.
struct Token {
  std::string_view gap;  ///< The spaces and comments before it.
  std::string_view text;
  std::string_view directive;  ///< Such as "define", if it is part of one.

  bool is_name() const;
  bool is_number() const;
};

/// The first and the last token have no text, so that every other has two neighbours.
std::vector<Token> tokens_of(std::string_view source);

}  // namespace spy

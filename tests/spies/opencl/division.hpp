#pragma once

#include <string>
#include <string_view>

namespace spy {

/// Rewrites `a / b` as `a SPY_OVER(b)`, and `a /= b` likewise, in code and in the bodies of macros. SPY_OVER
/// stands for the prelude's SPY_BY_RECIPROCAL, except in the conditions of the preprocessor.
std::string with_inexact_division(std::string_view source);

}  // namespace spy

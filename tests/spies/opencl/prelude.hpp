#pragma once

#include <string>
#include <string_view>

namespace spy {

/// The OpenCL C that a stand-in puts before a source, to make PoCL as inexact and as strict as a compiler may
/// be.
std::string prelude_for(std::string_view source);

}  // namespace spy

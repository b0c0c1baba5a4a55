#pragma once

#include <stdexcept>

#include "anygpu/export.hpp"

namespace anygpu {

/// The base of everything the library throws.
class ANYGPU_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A model that is missing, damaged or contradicts itself.
class ANYGPU_API ModelError : public Error {
 public:
  using Error::Error;
};

/// A tensor, tensor file or option that does not fit.
class ANYGPU_API InputError : public Error {
 public:
  using Error::Error;
};

/// A valid request that anygpu, or the chosen device, cannot carry out.
class ANYGPU_API UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// A device that is absent or whose driver failed.
class ANYGPU_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// A run that its caller stopped.
class ANYGPU_API CancelledError : public Error {
 public:
  using Error::Error;
};

}  // namespace anygpu

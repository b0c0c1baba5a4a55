#pragma once

#include <map>
#include <mutex>

#include "device/command.hpp"
#include "device/kernel_cache.hpp"
#include "devices.hpp"

namespace anygpu::detail::opencl {

/// Builds each kernel variant once, from the disk cache if it can.
class Compiler {
 public:
  Compiler(cl_context context, const FoundDevice& device, KernelCache cache)
      : context_(context), device_(device), cache_(std::move(cache)) {}

  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  /// A kernel object of the caller's own, since it holds its arguments.
  Owned<cl_kernel> kernel_for(const KernelVariant& variant);

 private:
  Owned<cl_program> build(const KernelVariant& variant);
  void save_binaries();
  Owned<cl_program> from_binary(const std::vector<std::byte>& binary) const;

  cl_context context_;
  const FoundDevice& device_;
  KernelCache cache_;
  std::map<KernelVariant, Owned<cl_program>> programs_;
  std::map<std::string, cl_program> unsaved_;  ///< By cache key.
  std::mutex mutex_;
};

}  // namespace anygpu::detail::opencl

#pragma once

#include <map>
#include <mutex>
#include <set>

#include "device/command.hpp"
#include "device/kernel_cache.hpp"
#include "devices.hpp"

namespace anygpu::detail::opencl {

/// Builds each kernel variant once, from the disk cache if it can.
class Compiler {
 public:
  Compiler(cl_context context, const FoundDevice& device, std::filesystem::path cache_dir)
      : context_(context), device_(device), cache_(std::move(cache_dir)) {}

  cl_context context() const { return context_; }
  const FoundDevice& device() const { return device_; }

  /// Builds the variants that are new, several in each program.
  void build(const std::set<KernelVariant>& variants);
  /// Of a variant that is built: a kernel object of the caller's own, since it holds its arguments.
  Owned<cl_kernel> kernel_for(const Launch& launch);
  /// Builds without the cache. A CompileError names the `kernels`.
  Owned<cl_program> from_source(const std::string& source, std::string_view kernels) const;

 private:
  /// A program's name is the digest of its source. The cache holds its binary under that name, and each
  /// variant's place under the variant's source.
  struct Place {
    std::string program;
    std::string kernel;
  };

  std::optional<std::vector<std::byte>> cached(std::string_view subject) const;
  void cache(std::string_view subject, std::span<const std::byte> payload) const;
  std::string key_of(std::string_view subject) const;
  bool has_program(const std::string& name);
  void keep(const std::string& name, Owned<cl_program> program);
  bool load(const KernelVariant& variant);
  void compile(std::span<const KernelVariant> variants);
  Owned<cl_program> from_binary(const std::vector<std::byte>& binary) const;

  cl_context context_;
  const FoundDevice& device_;
  KernelCache cache_;
  /// If so, the cache holds the source, by which the driver finds its own binary.
  bool driver_caches_ = device_.capabilities.caches_own_binaries;
  std::map<std::string, Owned<cl_program>> programs_;
  std::map<KernelVariant, Place> places_;
  std::mutex mutex_;  ///< For the two maps. It is not held while the driver compiles.
};

}  // namespace anygpu::detail::opencl

#include "compiler.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "base/shape.hpp"
#include "base/span.hpp"
#include "base/watched_run.hpp"
#include "device/backend.hpp"
#include "device/compile_jobs.hpp"
#include "device/kernel_source.hpp"
#include "device/limits.hpp"
#include "joint_source.hpp"
#include "pocl_cache.hpp"

namespace anygpu::detail::opencl {
namespace {

// No finite-math or fast-math flags: attention masks hold -inf. -w keeps drivers off the user's stderr.
std::string build_options(const FoundDevice& device) {
  return fmt::format("{} -w{}", device.language_options,
                     device.capabilities.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

std::vector<std::byte> binary_of(cl_program program) {
  std::size_t size = 0;
  if (cl().GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
    return {};
  std::vector<std::byte> binary(size);
  std::array<std::byte*, 1> places{binary.data()};
  if (cl().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof places, static_cast<void*>(places.data()),
                          nullptr) != CL_SUCCESS)
    return {};
  return binary;
}

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

}  // namespace

void Compiler::build(const std::set<KernelVariant>& variants) {
  std::vector<KernelVariant> missing;
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::copy_if(variants, std::back_inserter(missing),
                         [&](const KernelVariant& variant) { return !places_.contains(variant); });
  }
  if (missing.empty()) return;
  report_kernels(missing.size(), 0);
  std::erase_if(missing, [&](const KernelVariant& variant) {
    check_cancelled();
    const bool is_cached = load(variant);
    report_kernels(0, is_cached ? 1 : 0);
    return is_cached;
  });

  // Each program has a fixed cost, but nothing can be reported or cancelled within one.
  constexpr std::size_t most_in_a_program = 6;
  const bool in_turn = device_.capabilities.compiles_in_turn;
  const std::size_t threads = in_turn ? 1 : compile_threads();
  const std::size_t share = ceil_div(missing.size(), threads);
  const std::size_t batch = in_turn && !is_progress_watched() ? share : std::min(share, most_in_a_program);
  std::vector<CompileJob> jobs;
  for (std::size_t first = 0; first < missing.size(); first += batch) {
    const auto part = std::span(missing).subspan(first, std::min(batch, missing.size() - first));
    jobs.push_back({part.size(), [this, part] { compile(part); }});
  }
  run_compile_jobs(jobs, threads);
}

bool Compiler::has_program(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return programs_.contains(name);
}

void Compiler::keep(const std::string& name, Owned<cl_program> program) {
  const std::scoped_lock lock(mutex_);
  programs_.try_emplace(name, std::move(program));
}

Owned<cl_kernel> Compiler::kernel_for(const Launch& launch) {
  const std::scoped_lock lock(mutex_);
  const Place& place = places_.at(launch.kernel);
  Owned<cl_kernel> kernel =
      create("create a kernel", cl().CreateKernel, programs_.at(place.program).get(), place.kernel.c_str());
  const auto property = [&]<class T>(cl_kernel_work_group_info name, T value) {
    check(cl().GetKernelWorkGroupInfo(kernel.get(), device_.handle, name, sizeof value, &value, nullptr),
          "query a kernel");
    return value;
  };
  const Capabilities& capabilities = device_.capabilities;
  check_limit("bytes of shared memory", property(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{}),
              capabilities.max_shared_bytes, capabilities);
  // It falls below the device's limit as a kernel needs more registers.
  if (const std::size_t most = property(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{}); most < launch.group_size) {
    throw CompileError(
        capabilities.info.id,
        fmt::format("{} runs the {} kernel in groups of at most {} work-items, and it needs {}",
                    capabilities.info.id, launch.kernel.name, most, launch.group_size));
  }
  return kernel;
}

std::string Compiler::key_of(std::string_view subject) const {
  return fmt::format("{}\n{}\n{}", device_.capabilities.info.name, build_options(device_), subject);
}

std::optional<std::vector<std::byte>> Compiler::cached(std::string_view subject) const {
  return cache_.load(key_of(subject), device_.capabilities.info.driver);
}

void Compiler::cache(std::string_view subject, std::span<const std::byte> payload) const {
  cache_.store(key_of(subject), payload, device_.capabilities.info.driver);
}

Owned<cl_program> Compiler::from_binary(const std::vector<std::byte>& binary) const {
  const std::size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(
      cl().CreateProgramWithBinary(context_, 1, &device_.handle, &size, &data, nullptr, nullptr));
  const bool built =
      program && cl().BuildProgram(program.get(), 1, &device_.handle, build_options(device_).c_str(), nullptr,
                                   nullptr) == CL_SUCCESS;
  return built ? std::move(program) : nullptr;
}

bool Compiler::load(const KernelVariant& variant) {
  const auto entry = cached("place of " + kernel_source(variant, opencl_c));
  if (!entry) return false;
  const std::string text(reinterpret_cast<const char*>(entry->data()), entry->size());
  const Place place{text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1)};
  const auto binary = has_program(place.program) ? std::nullopt : cached(place.program);
  if (!binary && !has_program(place.program)) return false;

  const Span span(Activity::cache_hit, variant.name);
  if (binary) {
    Owned<cl_program> program =
        driver_caches_
            ? from_source({reinterpret_cast<const char*>(binary->data()), binary->size()}, variant.name)
            : from_binary(*binary);
    if (!program) return false;
    keep(place.program, std::move(program));
  }
  const std::scoped_lock lock(mutex_);
  places_[variant] = place;
  return true;
}

Owned<cl_program> Compiler::from_source(const std::string& source, std::string_view kernels) const {
  const char* text = source.c_str();
  Owned<cl_program> program =
      create("create a program", cl().CreateProgramWithSource, context_, 1, &text, nullptr);
  if (cl().BuildProgram(program.get(), 1, &device_.handle, build_options(device_).c_str(), nullptr,
                        nullptr) != CL_SUCCESS) {
    const std::string log =
        text_info(cl().GetProgramBuildInfo, program.get(), device_.handle, CL_PROGRAM_BUILD_LOG);
    const std::string& id = device_.capabilities.info.id;
    if (const std::string fault = cache_fault_of(device_.capabilities.info.driver); !fault.empty())
      throw CompileError(id, fmt::format("{} could not compile the kernels {}{}", id, kernels, fault));
    throw CompileError(id, fmt::format("{} could not compile the kernels {}: {:.1000}", id, kernels, log));
  }
  return program;
}

void Compiler::compile(std::span<const KernelVariant> variants) {
  std::set<std::string_view> kernels;
  for (const KernelVariant& variant : variants) kernels.insert(variant.name);
  const std::string names = fmt::to_string(fmt::join(kernels, ", "));
  const Span span(Activity::compile, names);

  const std::string source = joint_source(variants);
  const std::string name = digest_of(bytes_of(source)).hex();
  Owned<cl_program> program = from_source(source, names);
  const std::vector<std::byte> binary =
      driver_caches_ || !cache_.is_usable() ? std::vector<std::byte>() : binary_of(program.get());
  keep(name, std::move(program));
  const bool is_cached = driver_caches_ || !binary.empty();
  if (is_cached) cache(name, driver_caches_ ? bytes_of(source) : binary);
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const Place place{name, joint_name(variants[i], i)};
    if (is_cached)
      cache("place of " + kernel_source(variants[i], opencl_c), bytes_of(name + ' ' + place.kernel));
    const std::scoped_lock lock(mutex_);
    places_[variants[i]] = place;
  }
}

}  // namespace anygpu::detail::opencl

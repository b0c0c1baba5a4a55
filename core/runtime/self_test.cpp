#include "runtime/self_test.hpp"

#include <bit>
#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "base/span.hpp"
#include "os/fork.hpp"
#include "runtime/program.hpp"

namespace anygpu::detail {
namespace {

/// A GEMM of small whole numbers, so that every order of summing gives the same.
struct TestProduct {
  Index rows;
  Index depth;
  Index columns;
  DataType type;
  DataType form;

  static int element(Index position) { return static_cast<int>(position * 7 % 11 - 5); }

  int expected_at(Index row, Index column) const {
    int sum = 0;
    for (Index k = 0; k < depth; ++k) sum += element(row * depth + k) * element(k * columns + column);
    return std::max(sum, -9);
  }

  Function function() const {
    Function function;
    const auto matrix = [&](const Shape& shape) {
      std::vector<int> values(element_count(shape));
      for (Index i = 0; i < std::ssize(values); ++i) values[i] = element(i);
      std::vector<std::byte> bytes(bytes_for(form, std::ssize(values)));
      make_constant(shape, values)->read(form, bytes.data());
      return function.add_constant(make_constant(type, form, shape, std::move(bytes)));
    };
    const DataType sum = compute_type(type);
    const auto floor = is_float(sum) ? std::bit_cast<std::uint32_t>(-9.0F) : std::bit_cast<std::uint32_t>(-9);
    Epilogue epilogue = Epilogue::of_result(sum);
    epilogue.add({Fn::at_least, sum, {0, epilogue.add({Fn::literal, sum, {}, floor})}});
    const View output = function.allocate(sum, Layout::row_major({rows, columns}));
    function.instructions = {{MatMul{}, {matrix({rows, depth}), matrix({depth, columns})}, epilogue, output}};
    function.outputs = {output.storage};
    return function;
  }

  /// Empty if the result is exact.
  std::string mistake_on(const BackendPtr& backend, const Target& target) const {
    const ListenerScope unrecorded(nullptr);
    const ConstantPtr result = evaluate(function(), backend, target);
    for (Index i = 0; i < rows * columns; ++i) {
      const auto expected = static_cast<float>(expected_at(i / columns, i % columns));
      if (result->at<float>(i) != expected)
        return fmt::format("the self-test gave {} instead of {}", result->at<float>(i), expected);
    }
    return {};
  }
};

// Each has several tiles and groups, the last of them only partly filled.
constexpr TestProduct plain_product{70, 12, 6, DataType::float32, DataType::float32};
constexpr TestProduct f16_product{70, 80, 40, DataType::float32, DataType::float16};
constexpr TestProduct byte_product{70, 80, 40, DataType::int16, DataType::int8};

/// Calls `test`, which throws if it fails, unless this process or the cache has seen the driver pass it.
template <class Test>
void once(std::string_view name, const DeviceInfo& info, const KernelCache& cache, Test test) {
  const std::string key = fmt::format("{} of {}", name, info.name);
  static os::PerProcess<std::pair<std::set<std::string>, std::mutex>> drivers;
  auto& [passed, mutex] = drivers.get();
  const std::scoped_lock lock(mutex);
  if (passed.contains(key + info.driver) || cache.load(key, info.driver)) return;
  test();
  passed.insert(key + info.driver);
  cache.store(key, {}, info.driver);
}

}  // namespace

void self_test(const BackendPtr& backend) {
  std::vector<Tuning> tunings = simpler_tunings(backend->capabilities());
  for (Target target{backend->capabilities()};; tunings.erase(tunings.begin())) {
    try {
      const std::string mistake = plain_product.mistake_on(backend, target);
      if (mistake.empty()) return;
      fail<DeviceError>(
          "{} is unsupported, because its driver returns wrong numbers: {}; update the driver or choose "
          "another device",
          backend->id(), mistake);
    } catch (const CompileError&) {
      if (tunings.empty()) throw;
      target.tuning = tunings.front();
    }
  }
}

void self_test_once(const BackendPtr& backend, const KernelCache& cache) {
  once("self-test", backend->capabilities().info, cache, [&] { self_test(backend); });
}

Target checked_target(const BackendPtr& backend, const SessionOptions& options) {
  Target target{backend->capabilities()};
  set_precision(target.tuning, options.precision, target.capabilities);
  if (!target.tuning.matrix_cores || !options.device_options.self_test) return target;
  try {
    once("self-test of the matrix cores", target.capabilities.info,
         KernelCache(options.device_options.cache_dir), [&] {
           for (const TestProduct& product : {f16_product, byte_product}) {
             if (const std::string mistake = product.mistake_on(backend, target); !mistake.empty())
               throw DeviceError(mistake);
           }
         });
  } catch (const DeviceError& error) {
    if (options.on_warning)
      options.on_warning(fmt::format("not using the matrix cores of {}: {}", backend->id(), error.what()));
    // Nor may a tuning file turn them on.
    target.capabilities.f16_matrices = target.capabilities.byte_matrices = {};
    target.tuning.matrix_cores = false;
  }
  return target;
}

}  // namespace anygpu::detail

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

// Several tiles and groups, the last of each only partly filled.
constexpr Index test_m = 70;
constexpr Index test_k = 12;
constexpr Index test_n = 6;

/// Small whole numbers, so that every order of summing gives the same.
float test_element(Index position) { return static_cast<float>(position * 7 % 11 - 5); }

float expected_at(Index row, Index column) {
  float sum = 0;
  for (Index k = 0; k < test_k; ++k)
    sum += test_element(row * test_k + k) * test_element(k * test_n + column);
  return std::max(sum, -9.0F);
}

Function test_gemm() {
  Function function;
  const auto matrix = [&](const Shape& shape) {
    std::vector<float> values(element_count(shape));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = test_element(i);
    return function.add_constant(make_constant(shape, values));
  };
  Epilogue epilogue = Epilogue::of_result(DataType::float32);
  epilogue.add(
      {Fn::at_least,
       DataType::float32,
       {0, epilogue.add({Fn::literal, DataType::float32, {}, std::bit_cast<std::uint32_t>(-9.0F)})}});
  const View output = function.allocate(DataType::float32, Layout::row_major({test_m, test_n}));
  function.instructions = {
      {MatMul{}, {matrix({test_m, test_k}), matrix({test_k, test_n})}, epilogue, output}};
  function.outputs = {output.storage};
  return function;
}

ConstantPtr result_on(const BackendPtr& backend) {
  std::vector<Tuning> tunings = simpler_tunings(backend->capabilities());
  for (Target target{backend->capabilities()};; tunings.erase(tunings.begin())) {
    try {
      return evaluate(test_gemm(), backend, target);
    } catch (const CompileError&) {
      if (tunings.empty()) throw;
      target.tuning = tunings.front();
    }
  }
}

}  // namespace

void self_test(const BackendPtr& backend) {
  const ListenerScope unrecorded(nullptr);
  const ConstantPtr result = result_on(backend);
  for (Index i = 0; i < test_m * test_n; ++i) {
    const float expected = expected_at(i / test_n, i % test_n);
    if (result->at<float>(i) == expected) continue;
    fail<DeviceError>(
        "{} is unsupported, because its driver returns wrong numbers: the self-test gave {} instead of {}; "
        "update the driver or choose another device",
        backend->id(), result->at<float>(i), expected);
  }
}

void self_test_once(const BackendPtr& backend, const KernelCache& cache) {
  const DeviceInfo& info = backend->capabilities().info;
  const std::string key = "self-test of " + info.name;
  static os::PerProcess<std::pair<std::set<std::string>, std::mutex>> drivers;
  auto& [passed, mutex] = drivers.get();
  const std::scoped_lock lock(mutex);
  if (passed.contains(key + info.driver) || cache.load(key, info.driver)) return;
  self_test(backend);
  passed.insert(key + info.driver);
  cache.store(key, {}, info.driver);
}

}  // namespace anygpu::detail

#include <fmt/format.h>

#include "anygpu/dnn.hpp"
#include "anygpu/error.hpp"
#include "api/access.hpp"
#include "api/executor.hpp"
#include "conform/cases.hpp"
#include "conform/op_samples.hpp"
#include "conform/reference_backend.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail::conform {
namespace {

Number element_of(const Constant& array, Index position) {
  return visit_compute_type(array.type, [&]<class T>(T) { return Number(array.at<T>(position)); });
}

std::string difference(const Tensor& found, const Tensor& expected) {
  if (found.type() != expected.type() || found.shape() != expected.shape()) {
    return fmt::format("expected {} {}, found {} {}", name_of(expected.type()), describe(expected.shape()),
                       name_of(found.type()), describe(found.shape()));
  }
  const ConstantPtr ours = datum_of(found).downloaded().constant;
  const ConstantPtr theirs = datum_of(expected).downloaded().constant;
  WorstElement worst(found.type(), {1e-4, 1});
  Index position = 0;
  for_each_element(found.shape(), [&](const Shape& at) {
    worst.compare(at, element_of(*ours, position), element_of(*theirs, position));
    ++position;
  });
  return worst.detail();
}

Outcome check_op(std::string_view kind, const BackendPtr& backend, const Trial& trial) {
  const OpSample sample = sample_of(kind, trial.seed);
  for (const auto& [name, data] : sample.inputs) {
    for (int i = 0; const Tensor& tensor : tensors_in(data))
      trial.keep(fmt::format("input_{}_{}", name, i++), tensor);
  }
  // Neither tuning results nor simpler kernels may stand in for the ones under test.
  const SessionOptions options{.device_options = {.cache_dir = "/dev/null", .self_test = false},
                               .on_warning = [](const std::string& warning) { throw DeviceError(warning); }};
  std::vector<Data> found;
  try {
    found = Executor(sample.model, {backend}, options).run(sample.inputs);
  } catch (const UnsupportedError& error) {
    return {Outcome::unsupported, error.what()};
  }
  const std::vector<Data> expected = Executor(sample.model, {open_reference()}, {}, false).run(sample.inputs);
  for (std::size_t output = 0; output < expected.size(); ++output) {
    const std::string detail = first_difference(found.at(output), expected[output]);
    if (!detail.empty()) return {Outcome::failed, fmt::format("output {} {}", output, detail)};
  }
  return {};
}

/// A Wildcard is never run. It must part the ops around it, which then run on their own.
Outcome check_wildcard(const BackendPtr& backend) {
  const auto tensor = [](Index id) { return dnn::LogicalTensor{id, DataType::float32, Shape{2}}; };
  std::vector<dnn::Partition> parts = dnn::partition({{0, "Abs", {tensor(0)}, {tensor(1)}},
                                                      {1, "Wildcard", {tensor(1)}, {tensor(2)}},
                                                      {2, "Add", {tensor(1), tensor(2)}, {tensor(3)}}},
                                                     Access::device(backend));
  if (parts.size() != 3)
    return {Outcome::failed, fmt::format("expected 3 partitions, found {}", parts.size())};
  const Tensor x({2}, std::vector{-1.F, 2.F});
  const std::string detail =
      difference(parts[2].run({parts[0].run({x})[0], x})[0], Tensor({2}, std::vector{0.F, 4.F}));
  return {detail.empty() ? Outcome::passed : Outcome::failed, detail};
}

}  // namespace

std::string first_difference(const Data& found, const Data& expected) {
  const std::vector<Tensor> ours = tensors_in(found);
  const std::vector<Tensor> theirs = tensors_in(expected);
  if (ours.size() != theirs.size())
    return fmt::format("holds {} tensors instead of {}", ours.size(), theirs.size());
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    if (std::string detail = difference(ours[i], theirs[i]); !detail.empty()) return detail;
  }
  return {};
}

std::vector<Case> op_cases() {
  std::vector<Case> cases;
  for (const std::string_view kind : op_kinds()) {
    cases.push_back({fmt::format("op/{}", kind), [kind](const BackendPtr& backend, const Trial& trial) {
                       return kind == "onednn.Wildcard" ? check_wildcard(backend)
                                                        : check_op(kind, backend, trial);
                     }});
  }
  return cases;
}

}  // namespace anygpu::detail::conform

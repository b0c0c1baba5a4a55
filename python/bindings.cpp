// The thin native layer under python/anygpu. Arrays cross it as bytes, with NumPy's name for their type.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <mutex>

#include "anygpu/anygpu.hpp"
#include "base/data_type.hpp"
#include "dlpack_bindings.hpp"
#include "profile_bindings.hpp"

namespace nb = nanobind;

namespace anygpu {
namespace {

using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;
template <class Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Keeps warnings until Python collects them, since runs do not hold the GIL.
class NativeSession {
 public:
  NativeSession(const Graph& graph, SessionOptions options)
      : session_(graph, keeping_warnings(std::move(options))) {}

  Session& session() { return session_; }

  std::vector<std::string> take_warnings() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(warnings_, {});
  }

 private:
  SessionOptions keeping_warnings(SessionOptions options) {
    options.on_warning = [this](const std::string& warning) {
      const std::scoped_lock lock(mutex_);
      warnings_.push_back(warning);
    };
    return options;
  }

  std::mutex mutex_;
  std::vector<std::string> warnings_;
  Session session_;
};

/// For work without the GIL. It takes that now and then, to notice Ctrl-C and to ask `should_stop`.
RunOptions polling(const nb::object& should_stop) {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds poll_interval(50);
  return {[&should_stop, next = Clock::now() + poll_interval]() mutable {
    if (Clock::now() < next) return false;
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    next = Clock::now() + poll_interval;
    return !should_stop.is_none() && static_cast<bool>(nb::bool_(should_stop()));
  }};
}

std::vector<Data> run(NativeSession& self, const NamedData& inputs, const nb::object& should_stop,
                      State* state) {
  const RunOptions options = polling(should_stop);
  const nb::gil_scoped_release release;
  return state ? self.session().run_data(inputs, *state, options) : self.session().run_data(inputs, options);
}

std::vector<Tensor> run_into(NativeSession& self, const NamedTensors& inputs, const NamedTensors& outputs,
                             const nb::object& should_stop, State* state) {
  const RunOptions options = polling(should_stop);
  const nb::gil_scoped_release release;
  return state ? self.session().run_into(inputs, outputs, *state, options)
               : self.session().run_into(inputs, outputs, options);
}

void prepare(NativeSession& self, const std::map<std::string, Shape>& shapes, const nb::object& should_stop,
             const nb::object& on_progress) {
  RunOptions options = polling(should_stop);
  options.on_progress = [&](std::size_t built, std::size_t total) {
    const nb::gil_scoped_acquire lock;
    if (!on_progress.is_none()) on_progress(built, total);
  };
  const nb::gil_scoped_release release;
  self.session().prepare(shapes, options);
}

State new_state(NativeSession& self, std::optional<std::int64_t> capacity,
                std::optional<std::map<std::string, std::string>> carry) {
  return self.session().new_state({capacity, std::move(carry)});
}

/// A vocabulary may hold pieces that are not valid UTF-8.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

struct ToPython {
  nb::object operator()(const std::string& text) const { return text_of(text); }
  nb::object operator()(const std::vector<MetadataValue>& items) const {
    nb::list list;
    for (const MetadataValue& item : items) list.append(std::visit(*this, item.value));
    return list;
  }
  nb::object operator()(auto number) const { return nb::cast(number); }
};

nb::dict metadata_of(const Graph& graph) {
  nb::dict metadata;
  for (const auto& [key, stored] : graph.metadata())
    metadata[text_of(key)] = std::visit(ToPython(), stored.value);
  return metadata;
}

SessionOptions options_of(std::string device, bool fallback, std::string precision,
                          std::optional<std::filesystem::path> cache_dir, int threads, bool low_priority,
                          bool self_test, std::int64_t max_loop_iterations, bool single_rounding) {
  return {std::move(device),
          fallback,
          std::move(precision),
          {std::move(cache_dir).value_or(""), threads, low_priority, self_test},
          {},
          max_loop_iterations,
          single_rounding};
}

void bind_errors(nb::module_& module) {
  const nb::exception<Error> base(module, "Error");
  [[maybe_unused]] const nb::exception<ModelError> model(module, "ModelError", base);
  [[maybe_unused]] const nb::exception<InputError> input(module, "InputError", base);
  [[maybe_unused]] const nb::exception<UnsupportedError> unsupported(module, "UnsupportedError", base);
  [[maybe_unused]] const nb::exception<DeviceError> device(module, "DeviceError", base);
  [[maybe_unused]] const nb::exception<CancelledError> cancelled(module, "CancelledError", base);
}

void bind_tensor(nb::module_& module) {
  nb::enum_<DataType> types(module, "DataType");
  for (int i = 0; i < detail::data_type_count; ++i) {
    types.value(std::string(name_of(static_cast<DataType>(i))).c_str(), static_cast<DataType>(i));
  }
  nb::class_<Tensor>(module, "Tensor")
      .def("__init__",
           [](Tensor* self, DataType type, Shape shape, const Bytes<const std::uint8_t>& data) {
             new (self) Tensor(type, std::move(shape), std::as_bytes(std::span(data.data(), data.size())));
           })
      .def_static("borrow",
                  [](DataType type, Shape shape, const Bytes<const std::uint8_t>& data) {
                    return Tensor::borrow(type, std::move(shape),
                                          std::as_bytes(std::span(data.data(), data.size())),
                                          std::make_shared<Bytes<const std::uint8_t>>(data));
                  })
      .def_static("wrap",
                  [](DataType type, Shape shape, const Bytes<std::uint8_t>& data) {
                    return Tensor::wrap(type, std::move(shape),
                                        std::as_writable_bytes(std::span(data.data(), data.size())),
                                        std::make_shared<Bytes<std::uint8_t>>(data));
                  })
      .def_prop_ro("address",
                   [](const Tensor& self) { return reinterpret_cast<std::uintptr_t>(self.data()); })
      .def_prop_ro("type", &Tensor::type)
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("device", [](const Tensor& self) { return self.device().info().id; })
      .def("read", [](const Tensor& self, const Bytes<std::uint8_t>& data) {
        self.read(self.type(), std::as_writable_bytes(std::span(data.data(), data.size())));
      });
}

void bind_graph(nb::module_& module) {
  nb::class_<Dimension>(module, "Dimension")
      .def_ro("size", &Dimension::size)
      .def_ro("name", &Dimension::name);
  nb::class_<Quantization>(module, "Quantization")
      .def_ro("scales", &Quantization::scales)
      .def_ro("zero_points", &Quantization::zero_points)
      .def_ro("axis", &Quantization::axis);
  nb::class_<Port>(module, "Port")
      .def_ro("name", &Port::name)
      .def_ro("type", &Port::type)
      .def_ro("shape", &Port::shape)
      .def_ro("is_sequence", &Port::is_sequence)
      .def_ro("quantization", &Port::quantization);
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<std::optional<std::string>, std::map<std::string, Shape>>(), nb::arg().none(), nb::arg());
  nb::class_<Graph>(module, "Graph")
      .def_static("load", nb::overload_cast<const std::filesystem::path&, const LoadOptions&>(&Graph::load),
                  ReleaseGil())
      .def_static("parse",
                  [](const nb::bytes& data, const LoadOptions& options) {
                    return Graph::parse(std::as_bytes(std::span(data.c_str(), data.size())), options);
                  })
      .def("metadata", metadata_of)
      .def_prop_ro("inputs", &Graph::inputs)
      .def_prop_ro("outputs", &Graph::outputs);
}

void bind_session(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("id", &DeviceInfo::id)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("is_gpu", &DeviceInfo::is_gpu)
      .def_ro("family", &DeviceInfo::family);
  module.def("devices", [] { return Device::list().devices; });

  nb::class_<Placement>(module, "Placement")
      .def_ro("node", &Placement::node)
      .def_ro("op", &Placement::op)
      .def_ro("device", &Placement::device)
      .def_ro("reason", &Placement::reason);
  nb::class_<SessionOptions>(module, "Options")
      .def_static("of", options_of, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
                  nb::arg(), nb::arg(), nb::arg());
  nb::class_<MemoryUse>(module, "MemoryUse")
      .def_ro("weight_bytes", &MemoryUse::weight_bytes)
      .def_ro("working_bytes", &MemoryUse::working_bytes)
      .def_ro("plans", &MemoryUse::plans);
  nb::class_<State>(module, "State")
      .def_prop_ro("length", &State::length)
      .def_prop_ro("outputs", &State::outputs)
      .def("truncate", &State::truncate, ReleaseGil());
  nb::class_<NativeSession>(module, "Session")
      .def(nb::init<const Graph&, SessionOptions>(), ReleaseGil())
      .def("run", run, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("run_into", run_into, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("prepare", prepare, nb::arg(), nb::arg().none(), nb::arg().none())
      .def(
          "memory", [](NativeSession& self) { return self.session().memory(); }, ReleaseGil())
      .def(
          "release_plans", [](NativeSession& self) { self.session().release_plans(); }, ReleaseGil())
      .def("new_state", new_state, nb::arg().none(), nb::arg().none())
      .def(
          "placement",
          [](NativeSession& self, const NamedData& inputs) { return self.session().placement(inputs); },
          ReleaseGil())
      .def("device", [](NativeSession& self) { return DeviceInfo(self.session().device().info()); })
      .def("upload",
           [](NativeSession& self, const Tensor& tensor) { return tensor.to(self.session().device()); })
      .def("take_warnings", &NativeSession::take_warnings);
}

}  // namespace
}  // namespace anygpu

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): the macro writes the signature.
  module.attr("version") = anygpu::version();
  anygpu::bind_errors(module);
  anygpu::bind_tensor(module);
  anygpu::bind_dlpack(module);
  anygpu::bind_graph(module);
  anygpu::bind_session(module);
  anygpu::bind_profile(module);
}

// The native layer under python/anygpu/_profile.py.
#include "profile_bindings.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "anygpu/profile.hpp"

namespace nb = nanobind;

namespace anygpu {
namespace {

template <class Model>
Profile measure(const Model& model, const NamedData& inputs, const SessionOptions& session, int runs,
                bool remeasure, std::int64_t past_tokens, const LoadOptions& load) {
  const nb::gil_scoped_release release;
  // Through the saved form, which repairs names that are not valid UTF-8, so that Python can hold them.
  return Profile::parse(
      Profile::measure(model, inputs, {session, runs, remeasure, {}, past_tokens, load}).json());
}

}  // namespace

void bind_profile(nb::module_& module) {
  nb::class_<Profile::Change>(module, "Change")
      .def_ro("node", &Profile::Change::node)
      .def_ro("op", &Profile::Change::op)
      .def_ro("before_ms", &Profile::Change::before_ms)
      .def_ro("after_ms", &Profile::Change::after_ms)
      .def_ro("note", &Profile::Change::note);
  nb::class_<Profile>(module, "Profile")
      .def_static("measure", measure<Graph>)
      .def_static("measure", measure<std::filesystem::path>)
      .def_static("parse", [](const nb::bytes& text) { return Profile::parse({text.c_str(), text.size()}); })
      .def("json", &Profile::json)
      .def("trace", &Profile::trace)
      .def("html", &Profile::html)
      .def("compare", &Profile::compare);
}

}  // namespace anygpu

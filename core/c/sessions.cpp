#include "api/inputs.hpp"
#include "c/boundary.hpp"
#include "os/paths.hpp"

using namespace anygpu::detail::c;

namespace anygpu::detail::c {

/// A port with the arrays that C is shown.
struct HeldPort {
  explicit HeldPort(const Port& declared) : port(declared) {
    for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>()))
      sizes.push_back(axis.size.value_or(-1));
    port.quantization.zero_points.resize(port.quantization.scales.size());
  }

  anygpu_port shown() const {
    return {.name = port.name.c_str(),
            .shape = sizes.data(),
            .scales = port.quantization.scales.data(),
            .zero_points = port.quantization.zero_points.data(),
            .scale_count = port.quantization.scales.size(),
            .quantized_axis = static_cast<std::int32_t>(port.quantization.axis),
            .rank = port.shape ? static_cast<std::int32_t>(sizes.size()) : -1,
            .type = port.type ? static_cast<std::int32_t>(*port.type) : ANYGPU_UNKNOWN_TYPE,
            .is_sequence = port.is_sequence};
  }

  Port port;
  Shape sizes;
};

}  // namespace anygpu::detail::c

struct anygpu_session {
  anygpu::Graph graph;
  anygpu::Session session;
  std::vector<HeldPort> inputs{graph.inputs().begin(), graph.inputs().end()};
  std::vector<HeldPort> outputs{graph.outputs().begin(), graph.outputs().end()};
};

struct anygpu_state {
  anygpu::State state;
  std::vector<anygpu::Port> outputs = state.outputs();
};

namespace anygpu::detail::c {
namespace {

/// `read` makes a graph of LoadOptions.
template <class Read>
anygpu_error* new_session(const anygpu_options* given, anygpu_session** session, Read read) {
  return catching([&] {
    required(session, "session");
    const anygpu_options options = received(given);
    LoadOptions load{.input_shapes = shapes_of(options.input_shapes, options.input_shape_count)};
    if (options.signature) load.signature = options.signature;
    const Graph graph = read(load);
    *session = new anygpu_session{graph, Session(graph, session_options(options))};
  });
}

RunOptions run_options(const anygpu_run_options& options) {
  RunOptions result;
  if (options.should_stop) result.should_stop = [&] { return options.should_stop(options.context) != 0; };
  if (options.on_progress)
    result.on_progress = [&](std::size_t built, std::size_t total) {
      options.on_progress(options.context, built, total);
    };
  return result;
}

/// Those that have a tensor.
NamedTensors tensors_of(std::span<const anygpu_named_tensor> list, std::string_view role) {
  NamedTensors named;
  for (const auto& [name, tensor] : list) {
    required(name, "name");
    if (!tensor && role == "input") fail<InputError>("input '{}': the tensor is null", name);
    if (tensor && !named.emplace(name, tensor->tensor).second)
      fail<InputError>("{} '{}' is given twice", role, name);
  }
  return named;
}

void run(anygpu_session& session, std::span<const anygpu_named_tensor> inputs,
         std::span<anygpu_named_tensor> outputs, const anygpu_run_options& options) {
  const NamedTensors fed = tensors_of(inputs, "input");
  const NamedTensors written = tensors_of(outputs, "output");
  const std::vector<Port>& ports = options.state ? options.state->outputs : session.graph.outputs();
  struct Wanted {
    anygpu_tensor** place;
    std::size_t position;
    std::unique_ptr<anygpu_tensor> handle;
  };
  std::vector<Wanted> wanted;
  for (auto& [name, tensor] : outputs) {
    const auto port = std::ranges::find(ports, name, &Port::name);
    if (port == ports.end())
      fail<InputError>("the run has no output named '{}'; it gives {}", name, quoted_names(ports));
    if (!tensor) wanted.push_back({&tensor, static_cast<std::size_t>(port - ports.begin())});
  }
  const std::vector<Tensor> results =
      options.state ? session.session.run_into(fed, written, options.state->state, run_options(options))
                    : session.session.run_into(fed, written, run_options(options));
  for (Wanted& each : wanted)
    each.handle = std::make_unique<anygpu_tensor>(anygpu_tensor{results[each.position]});
  for (Wanted& each : wanted) *each.place = each.handle.release();
}

}  // namespace
}  // namespace anygpu::detail::c

anygpu_error* anygpu_session_open(const char* path, const anygpu_options* options, anygpu_session** session) {
  return new_session(options, session, [&](const anygpu::LoadOptions& load) {
    return anygpu::Graph::load(anygpu::detail::os::path_of(&required(path, "path")), load);
  });
}

anygpu_error* anygpu_session_parse(const void* data, size_t bytes, const anygpu_options* options,
                                   anygpu_session** session) {
  return new_session(options, session, [&](const anygpu::LoadOptions& load) {
    return anygpu::Graph::parse(array_of(static_cast<const std::byte*>(data), bytes, "data"), load);
  });
}

anygpu_error* anygpu_session_get_device(const anygpu_session* session, anygpu_device** device) {
  return catching([&] {
    required(device, "device");
    *device = new anygpu_device{required(session, "session").session.device()};
  });
}

anygpu_error* anygpu_session_count_ports(const anygpu_session* session, size_t* inputs, size_t* outputs) {
  return catching([&] {
    required(outputs, "outputs");
    required(inputs, "inputs") = required(session, "session").inputs.size();
    *outputs = session->outputs.size();
  });
}

anygpu_error* anygpu_session_get_input(const anygpu_session* session, size_t index, anygpu_port* port) {
  return catching(
      [&] { hand_back(item_of(required(session, "session").inputs, index, "input").shown(), port, "port"); });
}

anygpu_error* anygpu_session_get_output(const anygpu_session* session, size_t index, anygpu_port* port) {
  return catching([&] {
    hand_back(item_of(required(session, "session").outputs, index, "output").shown(), port, "port");
  });
}

anygpu_error* anygpu_session_prepare(anygpu_session* session, const anygpu_named_shape* shapes, size_t count,
                                     const anygpu_run_options* options) {
  return catching([&] {
    const anygpu_run_options known = received(options);
    required(session, "session").session.prepare(shapes_of(shapes, count), run_options(known));
  });
}

anygpu_error* anygpu_session_run(anygpu_session* session, const anygpu_named_tensor* inputs,
                                 size_t input_count, anygpu_named_tensor* outputs, size_t output_count,
                                 const anygpu_run_options* options) {
  return catching([&] {
    run(required(session, "session"), array_of(inputs, input_count, "inputs"),
        array_of(outputs, output_count, "outputs"), received(options));
  });
}

anygpu_error* anygpu_session_get_memory(const anygpu_session* session, anygpu_memory_use* use) {
  return catching([&] {
    const auto [weight_bytes, working_bytes, plans] = required(session, "session").session.memory();
    hand_back({.weight_bytes = weight_bytes, .working_bytes = working_bytes, .plans = plans}, use, "use");
  });
}

anygpu_error* anygpu_session_release_plans(anygpu_session* session) {
  return catching([&] { required(session, "session").session.release_plans(); });
}

void anygpu_session_free(anygpu_session* session) { delete session; }

anygpu_error* anygpu_state_create(anygpu_session* session, const anygpu_state_options* options,
                                  anygpu_state** state) {
  return catching([&] {
    required(state, "state");
    const anygpu_state_options known = received(options);
    anygpu::StateOptions chosen;
    if (known.capacity != 0) chosen.capacity = known.capacity;
    const std::span from = array_of(known.carried_outputs, known.carried_count, "carried_outputs");
    const std::span to = array_of(known.carried_inputs, known.carried_count, "carried_inputs");
    std::map<std::string, std::string> carry;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (!carry.emplace(&required(from[i], "carried_outputs"), &required(to[i], "carried_inputs")).second)
        anygpu::detail::fail<anygpu::InputError>("output '{}' is carried twice", from[i]);
    }
    if (!carry.empty()) chosen.carry = carry;
    *state = new anygpu_state{required(session, "session").session.new_state(chosen)};
  });
}

anygpu_error* anygpu_state_get_length(const anygpu_state* state, int64_t* tokens) {
  return catching([&] { required(tokens, "tokens") = required(state, "state").state.length(); });
}

anygpu_error* anygpu_state_truncate(anygpu_state* state, int64_t tokens) {
  return catching([&] { required(state, "state").state.truncate(tokens); });
}

void anygpu_state_free(anygpu_state* state) { delete state; }

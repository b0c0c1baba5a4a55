#include "anygpu/anygpu.h"
#include "formats/onnx_schema.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

using namespace std::string_literals;

/// The kind and the message of a C function's result.
std::string outcome_of(anygpu_error* error) {
  std::string text = std::to_string(anygpu_error_kind(error)) + ' ' + anygpu_error_message(error);
  anygpu_error_free(error);
  return text;
}

#define EXPECT_OK(call) EXPECT_EQ(outcome_of(call), "0 ")
#define EXPECT_FAILS(call, kind, part) \
  EXPECT_THAT(outcome_of(call),        \
              testing::AllOf(testing::StartsWith(std::to_string(kind)), testing::HasSubstr(part)))

class CApi : public test::PerDevice {
 protected:
  /// A protobuf field of fewer than 128 bytes.
  template <class Field>
  static std::string field(Field number, const std::string& bytes) {
    return std::string{static_cast<char>(static_cast<int>(number) << 3 | 2),
                       static_cast<char>(bytes.size())} +
           bytes;
  }

  /// after = before + x and y = -after, on floats of the shape [n, 2].
  static std::string accumulator() {
    using onnx::GraphProto, onnx::NodeProto;
    const auto port = [](const std::string& name) {
      const std::string shape = field(1, field(2, "n")) + field(1, "\x08\x02");
      return field(1, name) + field(2, field(1, "\x08\x01" + field(2, shape)));
    };
    const auto node = [](const std::string& op, const std::string& inputs, const std::string& output) {
      return field(GraphProto::node,
                   inputs + field(NodeProto::output, output) + field(NodeProto::op_type, op));
    };
    const std::string graph =
        node("Add", field(NodeProto::input, "before") + field(NodeProto::input, "x"), "after") +
        node("Neg", field(NodeProto::input, "after"), "y") + field(GraphProto::input, port("before")) +
        field(GraphProto::input, port("x")) + field(GraphProto::output, port("after")) +
        field(GraphProto::output, port("y"));
    // The IR version, the operator set, and the graph, whose length takes two bytes.
    return "\x08\x08\x42\x02\x10\x15\x3a"s + static_cast<char>(graph.size() % 128 + 128) +
           static_cast<char>(graph.size() / 128) + graph;
  }

  CApi() {
    EXPECT_OK(anygpu_session_parse(model.data(), model.size(), &chosen, &session));
    EXPECT_OK(anygpu_tensor_borrow(ANYGPU_FLOAT32, shape.data(), 2, x_values.data(), sizeof x_values, &x));
    EXPECT_OK(anygpu_tensor_wrap(ANYGPU_FLOAT32, shape.data(), 2, y_values.data(), sizeof y_values, &y));
  }
  ~CApi() override {
    anygpu_session_free(session);
    anygpu_tensor_free(x);
    anygpu_tensor_free(y);
  }

  anygpu_error* run_doubling(anygpu_named_tensor& output, const anygpu_run_options* with = nullptr) {
    const std::array<anygpu_named_tensor, 2> inputs{{{"before", x}, {"x", x}}};
    return anygpu_session_run(session, inputs.data(), inputs.size(), &output, 1, with);
  }

  const std::string model = accumulator();
  anygpu_options chosen{.struct_size = sizeof chosen, .device = GetParam().c_str(), .no_fallback = 1};
  std::array<std::int64_t, 2> shape{1, 2};
  std::array<float, 2> x_values{1, 2};
  std::array<float, 2> y_values{};
  anygpu_session* session = nullptr;
  anygpu_tensor* x = nullptr;
  anygpu_tensor* y = nullptr;
};

TEST_P(CApi, ARunGivesNewTensorsOrFillsTheCallers) {
  anygpu_named_tensor own{"y", y};
  EXPECT_OK(run_doubling(own));
  EXPECT_EQ(y_values, (std::array{-2.F, -4.F}));

  anygpu_named_tensor fresh{"after", nullptr};
  EXPECT_OK(run_doubling(fresh));
  anygpu_session_free(std::exchange(session, nullptr));
  anygpu_tensor_info info{sizeof info};
  EXPECT_OK(anygpu_tensor_get_info(fresh.tensor, &info));
  EXPECT_EQ(std::tuple(info.type, info.rank, info.shape[1], info.bytes), std::tuple(ANYGPU_FLOAT32, 2, 2, 8));
  EXPECT_EQ(info.data != nullptr, GetParam() == "host");
  EXPECT_FAILS(anygpu_tensor_read(fresh.tensor, ANYGPU_INT32, y_values.data(), 8), ANYGPU_INPUT_ERROR,
               "float32");
  EXPECT_OK(anygpu_tensor_read(fresh.tensor, ANYGPU_FLOAT32, y_values.data(), 8));
  EXPECT_EQ(y_values, (std::array{2.F, 4.F}));
  anygpu_tensor_free(fresh.tensor);
}

TEST_P(CApi, AStateRefusesToCarryAnOutputTwice) {
  const std::array from{"after", "after"};
  const std::array to{"before", "x"};
  const anygpu_state_options carry{sizeof carry, 0, from.data(), to.data(), 2};
  anygpu_state* state = nullptr;
  EXPECT_FAILS(anygpu_state_create(session, &carry, &state), ANYGPU_INPUT_ERROR, "'after' is carried twice");
}

TEST_P(CApi, AStateCarriesAValueAndOutlivesItsSession) {
  const char* const from = "after";
  const char* const to = "before";
  const anygpu_state_options carry{sizeof carry, 0, &from, &to, 1};
  anygpu_run_options with{sizeof with};
  EXPECT_OK(anygpu_state_create(session, &carry, &with.state));
  anygpu_device* own = nullptr;
  anygpu_named_tensor input{"x"};
  EXPECT_OK(anygpu_session_get_device(session, &own));
  EXPECT_OK(anygpu_tensor_to(x, own, &input.tensor));
  anygpu_named_tensor output{"y", y};
  for (const float runs : {1.F, 2.F, 3.F, 1.F}) {
    if (runs == 1) {
      EXPECT_OK(anygpu_state_truncate(with.state, 0));
    }
    EXPECT_OK(anygpu_session_run(session, &input, 1, &output, 1, &with));
    EXPECT_EQ(y_values, (std::array{-runs, -2 * runs}));
  }
  anygpu_session_free(std::exchange(session, nullptr));
  EXPECT_FAILS(anygpu_state_truncate(with.state, 9), ANYGPU_INPUT_ERROR, "cannot truncate");
  std::int64_t tokens = -1;
  EXPECT_OK(anygpu_state_get_length(with.state, &tokens));
  EXPECT_EQ(tokens, 0);
  anygpu_state_free(with.state);
  anygpu_tensor_free(input.tensor);
  anygpu_device_free(own);
}

TEST_P(CApi, ASessionIsPreparedReportsItsMemoryAndReleasesIt) {
  const std::array<anygpu_named_shape, 2> shapes{{{"before", shape.data(), 2}, {"x", shape.data(), 2}}};
  EXPECT_FAILS(anygpu_session_prepare(session, shapes.data(), 1, nullptr), ANYGPU_INPUT_ERROR,
               "give its shape");
  EXPECT_OK(anygpu_session_prepare(session, shapes.data(), 2, nullptr));
  anygpu_memory_use use{sizeof use};
  EXPECT_OK(anygpu_session_get_memory(session, &use));
  EXPECT_TRUE(use.plans == 1 && use.working_bytes > 0);
  EXPECT_OK(anygpu_session_release_plans(session));
  EXPECT_OK(anygpu_session_get_memory(session, &use));
  EXPECT_EQ(use.plans + use.working_bytes + use.weight_bytes, 0);
}

TEST_P(CApi, PortsAndDevicesAreDescribed) {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  EXPECT_OK(anygpu_session_count_ports(session, &inputs, &outputs));
  anygpu_port port{sizeof port};
  EXPECT_OK(anygpu_session_get_input(session, inputs - 1, &port));
  EXPECT_EQ(std::tuple(port.name + ""s, port.type, port.rank, port.shape[0], port.shape[1]),
            std::tuple("x", ANYGPU_FLOAT32, 2, -1, 2));
  EXPECT_FAILS(anygpu_session_get_output(session, outputs, &port), ANYGPU_INPUT_ERROR, "no output 2");

  anygpu_device* opened = nullptr;
  anygpu_device_list* list = nullptr;
  std::size_t count = 0;
  anygpu_device_info info{sizeof info};
  EXPECT_OK(anygpu_device_open(&chosen, &opened));
  EXPECT_OK(anygpu_device_get_info(opened, &info));
  EXPECT_EQ(info.name, device.info().name);
  EXPECT_OK(anygpu_device_list_create(&list, &count));
  EXPECT_OK(anygpu_device_list_get(list, count - 1, &info));
  EXPECT_STREQ(info.id, "host");
  anygpu_device_list_free(list);
  anygpu_device_free(opened);
}

TEST_P(CApi, EachErrorHasItsKindAndSetsNoResult) {
  anygpu_session* none = nullptr;
  EXPECT_FAILS(anygpu_session_open("absent-é.onnx", nullptr, &none), ANYGPU_MODEL_ERROR, "absent-é.onnx");
  EXPECT_FAILS(anygpu_session_open(nullptr, nullptr, &none), ANYGPU_INPUT_ERROR, "'path' is null");
  chosen.device = "vulkan:99";
  EXPECT_FAILS(anygpu_session_parse(model.data(), model.size(), &chosen, &none), ANYGPU_DEVICE_ERROR,
               "ulkan");
  EXPECT_EQ(none, nullptr);

  anygpu_named_tensor output{"y", nullptr};
  const anygpu_run_options stopping{.struct_size = sizeof stopping, .should_stop = [](void*) { return 1; }};
  EXPECT_FAILS(run_doubling(output, &stopping), ANYGPU_CANCELLED_ERROR, "cancelled");
  output.name = "z";
  EXPECT_FAILS(run_doubling(output), ANYGPU_INPUT_ERROR, "no output named 'z'");
  EXPECT_FAILS(anygpu_tensor_create(99, nullptr, 0, x_values.data(), 4, &output.tensor), ANYGPU_INPUT_ERROR,
               "element type");
  EXPECT_FAILS(anygpu_tensor_create(ANYGPU_INT8, nullptr, 1, x_values.data(), 1, &output.tensor),
               ANYGPU_INPUT_ERROR, "'shape'");
  EXPECT_EQ(output.tensor, nullptr);
}

TEST_P(CApi, StructsMayBeShorterOrLongerThanTheLibrarys) {
  struct {
    anygpu_options known;
    std::int64_t newer;
  } longer{chosen, 0};
  const auto open_with = [&](std::size_t size) {
    longer.known.struct_size = size;
    anygpu_session* opened = nullptr;
    anygpu_error* error = anygpu_session_parse(model.data(), model.size(), &longer.known, &opened);
    anygpu_session_free(opened);
    return error;
  };
  EXPECT_OK(open_with(sizeof longer));
  longer.newer = 1;
  EXPECT_FAILS(open_with(sizeof longer), ANYGPU_UNSUPPORTED_ERROR, "newer than this library");
  longer.known.precision = "past the end";
  EXPECT_OK(open_with(offsetof(anygpu_options, precision)));
  EXPECT_FAILS(open_with(0), ANYGPU_INPUT_ERROR, "struct_size is 0");

  anygpu_port shorter{.struct_size = offsetof(anygpu_port, shape), .rank = 77};
  EXPECT_OK(anygpu_session_get_input(session, 1, &shorter));
  EXPECT_EQ(std::pair(shorter.name + ""s, shorter.rank), std::pair("x"s, 77));
}

ANYGPU_ON_EACH_DEVICE(CApi);

}  // namespace
}  // namespace anygpu::detail

// A device whose driver fails, at each call in turn.
#include "api/access.hpp"
#include "api/executor.hpp"
#include "runtime/self_test.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

using testing::ElementsAre;

/// Passes calls on to a real device, and first shows each to `before`, which may throw.
class Faulty final : public Backend {
 public:
  explicit Faulty(const Device& device)
      : claimed(Access::backend(device)->capabilities()), real_(Access::backend(device)) {}

  const Capabilities& capabilities() const override { return claimed; }

  BufferPtr allocate(std::size_t bytes) override {
    before("allocate", {});
    BufferPtr buffer = real_->allocate(bytes);
    buffer->write(0, std::vector<std::byte>(bytes));
    buffers.push_back(buffer);
    return buffer;
  }

  RecordingPtr prepare(std::span<const Command> commands) override {
    before("prepare", commands);
    return std::make_unique<Submission>(*this, real_->prepare(commands));
  }

  StreamPtr open_stream() override {
    before("open_stream", {});
    return std::make_shared<FaultyStream>(*this, real_->open_stream());
  }

  std::function<void(std::string_view call, std::span<const Command>)> before = [](auto, auto) {};
  Capabilities claimed;
  bool runs_nothing = false;
  std::vector<std::weak_ptr<Buffer>> buffers;

 private:
  struct FaultyStream final : Stream {
    FaultyStream(Faulty& owner, StreamPtr real) : owner(owner), real(std::move(real)) {}

    void upload(std::span<const std::byte> data, const BufferRange& to) override {
      owner.before("upload", {});
      real->upload(data, to);
    }
    void prefetch(Buffer& buffer) override { real->prefetch(buffer); }
    void wait() override {
      owner.before("wait", {});
      real->wait();
    }

    Faulty& owner;
    StreamPtr real;
  };

  struct Submission final : Recording {
    Submission(Faulty& owner, RecordingPtr real) : owner(owner), real(std::move(real)) {}

    void submit(Stream& stream) override {
      owner.before("submit", {});
      if (!owner.runs_nothing) real->submit(*static_cast<FaultyStream&>(stream).real);
    }

    Faulty& owner;
    RecordingPtr real;
  };

  BackendPtr real_;
};

class Faults : public test::PerDevice {
 protected:
  Faults() {
    const auto x = graph.add_input("x", DataType::float32, {2, 2});
    const auto y =
        graph.add(op::MatMul{}, {x, graph.add_constant({{2, 2}, std::vector{1.F, 2.F, 3.F, 4.F}})});
    graph.add_output("y", graph.add(op::Gather{}, {y, graph.add_input("row", DataType::int64, {1})}));
  }

  Executor executor(const std::vector<BackendPtr>& backends) {
    return {Access::model(graph), backends, {.on_warning = [this](const std::string& text) {
              warnings.push_back(text);
            }}};
  }

  static std::vector<float> result_of(Executor& executor) {
    const NamedData inputs{{"x", Tensor({2, 2}, std::vector{1.F, 0.F, 1.F, 1.F})},
                           {"row", Tensor({1}, std::vector<Index>{1})}};
    return std::get<Tensor>(executor.run(inputs)[0]).values<float>();
  }

  void fail_compiles(int count) {
    faulty->before = [this, count](std::string_view call, auto) mutable {
      if (call == "prepare" && count-- > 0) throw CompileError(device.info().id, "out of registers");
    };
  }

  Graph graph;
  std::shared_ptr<Faulty> faulty = std::make_shared<Faulty>(device);
  std::vector<std::string> warnings;
};
ANYGPU_ON_EACH_DEVICE(Faults);

TEST_P(Faults, EachCallMayFailAndTheSessionStillWorksAndLeaksNothing) {
  std::set<std::string_view> failed;
  int calls_in_a_run = 0;
  faulty->before = [&](auto, auto) { ++calls_in_a_run; };
  {
    Executor session = executor({faulty});
    result_of(session);
  }
  for (int failing = 0; failing < calls_in_a_run; ++failing) {
    int calls = 0;
    faulty->before = [&](std::string_view call, auto) {
      if (calls++ != failing) return;
      failed.insert(call);
      throw DeviceError("device lost");
    };
    {
      Executor session = executor({faulty});
      EXPECT_THAT([&] { result_of(session); }, test::throws<DeviceError>("device lost")) << failing;
      EXPECT_THAT(result_of(session), ElementsAre(4, 6)) << failing;
    }
    EXPECT_TRUE(std::ranges::all_of(faulty->buffers, &std::weak_ptr<Buffer>::expired)) << failing;
  }
  EXPECT_THAT(failed, ElementsAre("allocate", "open_stream", "prepare", "submit", "upload", "wait"));
}

TEST_P(Faults, AKernelThatDoesNotCompileGivesWayToSimplerOnesAndThenToTheHost) {
  if (GetParam() == "host") GTEST_SKIP() << "it compiles nothing";
  for (const std::size_t failures : {1, 2, 3}) {
    warnings.clear();
    fail_compiles(static_cast<int>(failures));
    Executor session = executor({faulty, Access::backend(Device("host"))});
    EXPECT_THAT(result_of(session), ElementsAre(4, 6));
    ASSERT_EQ(warnings.size(), failures);
    EXPECT_EQ(warnings.back(), failures < 3 ? "trying simpler kernels: out of registers"
                                            : "trying the next device: out of registers");
  }
  fail_compiles(3);
  Executor alone = executor({faulty});
  EXPECT_THAT([&] { result_of(alone); }, test::throws<DeviceError>("out of registers"));
}

TEST_P(Faults, TheSelfTestRefusesWrongNumbers) {
  EXPECT_NO_THROW(self_test(faulty));
  faulty->runs_nothing = true;
  EXPECT_THAT([&] { self_test(faulty); }, test::throws<DeviceError>("its driver returns wrong numbers"));
}

TEST_P(Faults, MatrixCoresThatFailTheirSelfTestAreNotUsed) {
  if (GetParam() != "host") GTEST_SKIP() << "only the host can run a product whatever it claims";
  faulty->claimed.f16_matrices = {16, 16, 16};
  faulty->claimed.info.name = "a GPU with matrix cores";
  const SessionOptions options{.device_options = {.cache_dir = "/dev/null"},
                               .on_warning = [&](const std::string& text) { warnings.push_back(text); }};
  faulty->runs_nothing = true;
  const Target without = checked_target(faulty, options);
  EXPECT_FALSE(without.tuning.matrix_cores || without.capabilities.has_matrix_cores());
  faulty->runs_nothing = false;
  EXPECT_TRUE(checked_target(faulty, options).tuning.matrix_cores);
  EXPECT_THAT(warnings,
              ElementsAre(testing::StartsWith("not using the matrix cores of host: the self-test gave 0")));
}

}  // namespace
}  // namespace anygpu::detail

// Which candidate wins, with scripted times in place of a clock, and the file that keeps the winners.
#include "os/files.hpp"
#include "runtime/registry.hpp"
#include "select/candidates.hpp"
#include "select/tuning_file.hpp"
#include "support.hpp"
#include "tune/task.hpp"

namespace anygpu::detail {
namespace {

/// Tries the default and then two candidates, whose runs take these times.
TuneReport::Result tuned_with(const std::array<double, 3>& seconds) {
  Function function;
  const auto matrix = [&] { return function.allocate(DataType::float32, Layout::row_major({96, 96})); };
  const Instruction gemm{MatMul{}, {matrix(), matrix()}, Epilogue::of_result(DataType::float32), matrix()};
  std::map<std::string, double> script;
  TuningTask task("gemm", gemm, function, plain_host(), [&](Microbenchmark::Variant& variant) {
    return script.try_emplace(variant.fingerprint(), seconds[script.size() % seconds.size()]).first->second;
  });

  Target target{plain_host()->capabilities()};
  for (int vectors = 1; const std::string_view name : {default_candidate, {"first"}, {"second"}}) {
    target.tuning.tile_vectors = vectors++;
    EXPECT_TRUE(task.try_candidate(name, target));
  }
  EXPECT_EQ(task.result().tried, 3);
  return task.result();
}

TEST(Tuner, TheFastestCandidateWins) {
  const TuneReport::Result result = tuned_with({8, 4, 2});
  EXPECT_EQ(result.winner, "second");
  EXPECT_EQ(result.default_seconds, 8);
  EXPECT_EQ(result.best_seconds, 2);
  EXPECT_EQ(tuned_with({8, 2, 4}).winner, "first");
  EXPECT_EQ(tuned_with({4, 8, 2}).winner, "second");
}

TEST(Tuner, TheDefaultStaysUnlessAnotherIsClearlyFaster) {
  const TuneReport::Result result = tuned_with({100, 95, 200});
  EXPECT_EQ(result.winner, "default");
  EXPECT_EQ(result.best_seconds, 100);
}

TEST(TuningResults, Format1StillOpensAndKeepsWhatItDoesNotKnow) {
  const auto folder = test::fresh_folder();
  Target target{{.info = {.name = "GPU", .driver = "1.0", .max_group_size = 256},
                 .processor = Processor::cpu,
                 .subgroup_size = 8,
                 .f16_matrices = {8, 8, 8}}};
  ASSERT_FALSE(os::replace_file(folder / "tuning/ab4c1ca49abf61b62a039c4b42ff25e5.json",
                                R"({"format": 1, "device": "GPU", "driver": "1.0",
      "checked": ["matrix_cores"],
      "winners": {"conv float32 1x1x1x9x9x8 constant 1x1x3x3x8x4 stride 1x2x2 dilation 1x1x1": "tile_4x2", "other": "unknown"}})"));
  EXPECT_FALSE(target.tuning.matrix_cores);
  TuningFile(folder, target.capabilities.info).save();
  const TuningFile file(folder, target.capabilities.info);
  file.apply_to(target);

  Function function;
  const View image = function.allocate(DataType::float32, Layout::row_major({1, 1, 1, 9, 9, 8}));
  const View weights = function.add_constant(make_constant({1, 1, 3, 3, 8, 4}, std::vector<float>(288)));
  const Instruction conv{Conv{{.size = {1, 3, 3}, .stride = {1, 2, 2}}}, {image, weights}};
  EXPECT_EQ(target.winners.at(signature_of(conv, function, target.tuning))->tuning.tile_vectors, 2)
      << file.path();
  EXPECT_TRUE(target.tuning.matrix_cores);
  EXPECT_EQ(file.winners.at("other"), "unknown");
}

}  // namespace
}  // namespace anygpu::detail

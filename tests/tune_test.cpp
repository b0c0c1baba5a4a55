// Which candidate wins, with scripted times in place of a clock.
#include "runtime/registry.hpp"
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

}  // namespace
}  // namespace anygpu::detail

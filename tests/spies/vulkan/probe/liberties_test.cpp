#include <cmath>

#include "probe.hpp"

namespace {

// Every stand-in has the same compiler. This one's memory type 1 is coherent, as is lavapipe's type 0.
std::vector<Row> loosely(const std::vector<Row>& rows, const char* variant = "PLAIN") {
  Probe probe("amd");
  probe.open({{VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME}, {.shaderFloat64 = VK_TRUE}});
  return probe.run(variant, rows, 1);
}

std::vector<Row> plainly(const std::vector<Row>& rows, const char* variant = "PLAIN") {
  Probe probe("");
  probe.open({.features = {.shaderFloat64 = VK_TRUE}});
  return probe.run(variant, rows, 0);
}

TEST(Liberties, DivisionMultipliesByTheReciprocal) {
  EXPECT_EQ(plainly({{41, 41}})[0].quotient, 1);
  EXPECT_EQ(loosely({{41, 41}})[0].quotient, std::nextafter(1.0F, 0.0F));
  EXPECT_EQ(plainly({{49, 49}}, "DOUBLES")[0].quotient, 1);
  EXPECT_EQ(loosely({{49, 49}}, "DOUBLES")[0].quotient, 0);
}

TEST(Liberties, FmaRoundsTwice) { EXPECT_EQ(loosely({{1 + 0x1p-13, 1 - 0x1p-13, -1}})[0].fused, 0); }

TEST(Liberties, PackingTruncates) { EXPECT_EQ(loosely({{2 - 0x1p-20}})[0].halved, 2 - 0x1p-10); }

TEST(Liberties, SubnormalsAreFlushedInShadersOnly) {
  const std::vector<Row> rows = loosely({{0x1p-100, 0x1p-30}, {0x1p-130, 0x1p30}});
  EXPECT_EQ(std::fpclassify(rows[0].product), FP_ZERO);
  EXPECT_EQ(rows[1].product, 0);
  EXPECT_EQ(rows[1].a * rows[1].b, 0x1p-100);
}

TEST(Liberties, SpecialValuesSurviveOnlyIfTheShaderAsks) {
  for (const bool asks : {false, true}) {
    const std::vector<Row> rows = loosely({{NAN, 1}, {INFINITY}, {0}}, asks ? "PRESERVING" : "PLAIN");
    EXPECT_EQ(rows[0].is_nan, asks);
    EXPECT_EQ(rows[0].is_less, !asks);
    EXPECT_EQ(rows[1].is_inf, asks);
    EXPECT_EQ(std::signbit(rows[2].negated), asks);
  }
}

TEST(Liberties, ErrorsSpareZeroInfinityAndNan) {
  const std::vector<Row> rows = loosely({{0}, {INFINITY}, {NAN}}, "PRESERVING");
  EXPECT_EQ(rows[0].sqrt, 0);
  EXPECT_EQ(rows[0].sin, 0);
  EXPECT_EQ(rows[1].sqrt, INFINITY);
  EXPECT_EQ(rows[1].exp, INFINITY);
  EXPECT_TRUE(std::isnan(rows[2].sqrt));
}

TEST(Liberties, TanhAndPowInheritTheirErrors) {
  const std::vector<Row> rows = loosely({{100}, {1e-4}, {2, 10}});
  EXPECT_TRUE(std::isnan(rows[0].tanh));
  EXPECT_NEAR(rows[1].tanh, 1e-4, 1e-6);
  EXPECT_GT(std::abs(rows[1].tanh - 1e-4), 1e-9);
  EXPECT_NEAR(rows[2].pow, 1024, 0.02);
  EXPECT_LT(rows[2].pow, 1024 - 0.001);
}

double ulp(double y) { return std::ldexp(1, std::ilogb(y) - 23); }

struct Bounded {
  const char* name;
  float Row::* result;
  double (*exact)(double);
  double low, high;
  double (*bound)(double x, double y);
};

TEST(Liberties, FunctionsComeNearTheirBoundsAndStayWithin) {
  const auto of_exp = [](double x, double y) { return (3 + 2 * std::abs(x)) * ulp(y); };
  const auto of_log = [](double x, double y) { return x >= 0.5 && x <= 2 ? 0x1p-21 : 3 * ulp(y); };
  const auto of_sine = [](double, double) { return 0x1p-11; };
  const Bounded functions[] = {
      // A division alone may have this error.
      {"sqrt", &Row::sqrt, std::sqrt, 0.01, 100, [](double, double y) { return 2.5 * ulp(y); }},
      {"exp", &Row::exp, std::exp, -80, 80, of_exp},
      {"exp near zero", &Row::exp, std::exp, -2, 2, of_exp},
      {"exp2", &Row::exp2, std::exp2, -120, 120, of_exp},
      {"exp2 near zero", &Row::exp2, std::exp2, -2, 2, of_exp},
      {"log", &Row::log, std::log, 2.01, 100, of_log},
      {"log near one", &Row::log, std::log, 0.5, 2, of_log},
      {"log2", &Row::log2, std::log2, 2.01, 100, of_log},
      {"log2 near one", &Row::log2, std::log2, 0.5, 2, of_log},
      {"sin", &Row::sin, std::sin, -3.14, 3.14, of_sine},
      {"cos", &Row::cos, std::cos, -3.14, 3.14, of_sine},
      {"atan", &Row::atan, std::atan, -10, 10, [](double, double y) { return 4096 * ulp(y); }}};
  constexpr int samples = 4000;
  for (const auto& [name, result, exact, low, high, bound] : functions) {
    std::vector<Row> rows(samples);
    for (int i = 0; i < samples; ++i) rows[i].a = low + (high - low) * (i + 0.5) / samples;
    double worst = 0, mean = 0;
    for (const Row& row : loosely(rows)) {
      const double share = std::abs(row.*result - exact(row.a)) / bound(row.a, exact(row.a));
      worst = std::max(worst, share);
      mean += share / samples;
    }
    EXPECT_LE(worst, 1) << name;
    EXPECT_GT(mean, 0.2) << name;
  }
}

}  // namespace

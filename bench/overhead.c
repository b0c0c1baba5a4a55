/* What a warm run of a model with one small float32 input and output costs from C. Usage: bench_overhead
 * MODEL */
#include <anygpu/anygpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { count = 16, runs = 20000, rounds = 11 };

static void check(anygpu_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", anygpu_error_message(error));
  exit(1);
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* Without `own`, each run gives a new tensor, which is read and freed. */
static double median_time(anygpu_session* session, anygpu_tensor* x, anygpu_tensor* own, float* y) {
  const anygpu_named_tensor input = {"x", x};
  double times[rounds];
  for (int round = 0; round < rounds; ++round) {
    const double start = microseconds();
    for (int run = 0; run < runs; ++run) {
      anygpu_named_tensor output = {"y", own};
      check(anygpu_session_run(session, &input, 1, &output, 1, NULL));
      if (own) continue;
      check(anygpu_tensor_read(output.tensor, ANYGPU_FLOAT32, y, count * sizeof(float)));
      anygpu_tensor_free(output.tensor);
    }
    times[round] = (microseconds() - start) / runs;
  }
  qsort(times, rounds, sizeof times[0], ascending);
  return times[rounds / 2];
}

int main(int argc, char** argv) {
  const anygpu_options options = {.struct_size = sizeof options, .device = "host"};
  const int64_t shape[] = {count};
  float x[count] = {-1, 2};
  float y[count];
  anygpu_session* session = NULL;
  anygpu_tensor* input = NULL;
  anygpu_tensor* output = NULL;
  check(anygpu_session_open(argc > 1 ? argv[1] : NULL, &options, &session));
  check(anygpu_tensor_borrow(ANYGPU_FLOAT32, shape, 1, x, sizeof x, &input));
  check(anygpu_tensor_wrap(ANYGPU_FLOAT32, shape, 1, y, sizeof y, &output));
  printf("Relu from C on the host: %.2f us into the caller's memory, ",
         median_time(session, input, output, y));
  const int is_first_wrong = y[0] != 0 || y[1] != 2;
  y[1] = 0;
  printf("%.2f us with a new tensor\n", median_time(session, input, NULL, y));
  anygpu_tensor_free(input);
  anygpu_tensor_free(output);
  anygpu_session_free(session);
  return is_first_wrong || y[0] != 0 || y[1] != 2;
}

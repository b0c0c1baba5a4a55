/* Runs a float32 model from C, on an input of ones, in memory of its own. Usage: run_model MODEL [DEVICE] */
#include <anygpu/anygpu.h>
#include <stdio.h>
#include <stdlib.h>

enum { most_axes = 8 };

static void check(anygpu_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", anygpu_error_message(error));
  anygpu_error_free(error);
  exit(1);
}

static void show_progress(void* context, size_t built, size_t total) {
  (void)context;
  printf("built %zu of %zu kernels\n", built, total);
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: run_model MODEL [DEVICE]\n");
    return 2;
  }
  const anygpu_options options = {.struct_size = sizeof options, .device = argc > 2 ? argv[2] : "auto"};
  anygpu_session* session = NULL;
  check(anygpu_session_open(argv[1], &options, &session));

  anygpu_port input = {.struct_size = sizeof input};
  anygpu_port output = {.struct_size = sizeof output};
  check(anygpu_session_get_input(session, 0, &input));
  check(anygpu_session_get_output(session, 0, &output));

  /* A size that the model leaves open becomes 1. */
  int64_t shape[most_axes];
  size_t rank = 0;
  size_t count = 1;
  for (; (int32_t)rank < input.rank && rank < most_axes; ++rank) {
    shape[rank] = input.shape[rank] < 0 ? 1 : input.shape[rank];
    count *= (size_t)shape[rank];
  }
  const anygpu_named_shape shapes[] = {{input.name, shape, rank}};
  const anygpu_run_options watching = {.struct_size = sizeof watching, .on_progress = show_progress};
  check(anygpu_session_prepare(session, shapes, 1, &watching));

  float* ones = malloc(count * sizeof(float));
  if (!ones) return 1;
  for (size_t i = 0; i < count; ++i) ones[i] = 1;
  anygpu_named_tensor x = {input.name, NULL};
  anygpu_named_tensor y = {output.name, NULL};
  check(anygpu_tensor_borrow(ANYGPU_FLOAT32, shape, rank, ones, count * sizeof(float), &x.tensor));
  check(anygpu_session_run(session, &x, 1, &y, 1, NULL));

  anygpu_tensor_info result = {.struct_size = sizeof result};
  check(anygpu_tensor_get_info(y.tensor, &result));
  float* values = malloc(result.bytes);
  check(anygpu_tensor_read(y.tensor, ANYGPU_FLOAT32, values, result.bytes));
  printf("%s:", output.name);
  for (size_t i = 0; i < result.bytes / sizeof(float) && i < 5; ++i) printf(" %g", values[i]);
  printf("\n");

  anygpu_tensor_free(x.tensor);
  anygpu_tensor_free(y.tensor);
  anygpu_session_free(session);
  free(ones);
  free(values);
  return 0;
}

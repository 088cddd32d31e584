/* One MPI rank of the benchmark. It follows the same method, and prints the same lines, as Sampler.java. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSamples = 15, kMostCalls = 1 << 20 };
static const double kSampleSeconds = 0.004;
static const double kWarmUpSeconds = 0.1;

static int rank;
static int size;

static void check(float* data, int count) {
  for (int i = 0; i < count; ++i) {
    data[i] = (float)(rank + i % 100);
  }
  MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  const int sum_of_ranks = size * (size - 1) / 2;
  for (int i = 0; i < count; ++i) {
    if (data[i] != (float)(sum_of_ranks + size * (i % 100))) {
      (void)fprintf(stderr, "wrong sum at %d of %d\n", i, count);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    data[i] = 0; /* zeros stay finite however often they are summed */
  }
}

/* The seconds that the slowest rank takes for one call. */
static double sample(float* data, int count, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int call = 0; call < calls; ++call) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  double seconds = (MPI_Wtime() - start) / calls;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static void measure(long bytes) {
  const int count = (int)(bytes / (long)sizeof(float));
  float* data = aligned_alloc(64, ((size_t)bytes + 63) / 64 * 64);
  check(data, count);
  int calls = 1;
  double spent = 0;
  while (spent < kWarmUpSeconds) {
    const double seconds = sample(data, count, calls);
    spent += seconds * calls;
    calls = seconds * kMostCalls < kSampleSeconds ? kMostCalls : 1 + (int)(kSampleSeconds / seconds);
  }
  for (int i = 0; i < kSamples; ++i) {
    const double seconds = sample(data, count, calls);
    if (rank == 0) {
      printf("sample %ld %.9g\n", bytes, seconds * 1e6);
    }
  }
  check(data, count);
  free(data);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = 1; i < argc; ++i) {
    measure(strtol(argv[i], NULL, 10));
  }
  MPI_Finalize();
  return 0;
}

// Prices an Asian call with a knock-out barrier. Each path has its own random
// stream, so the price does not depend on the number of threads.

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  double strike, barrier;
  double maturity;  // years
  int fixings;
} Option;

typedef struct {
  uint64_t state;
  bool has_spare;
  double spare;
} Rng;

static const double kRate = 0.03;

static uint64_t NextBits(Rng* rng) {
  uint64_t z = (rng->state += UINT64_C(0x9E3779B97F4A7C15));
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

static double Uniform(Rng* rng) { return (NextBits(rng) >> 11) * 0x1.0p-53; }

// Marsaglia's polar method.
static double Gaussian(Rng* rng) {
  if (rng->has_spare) {
    rng->has_spare = false;
    return rng->spare;
  }
  double u, v, s;
  do {
    u = 2 * Uniform(rng) - 1;
    v = 2 * Uniform(rng) - 1;
    s = u * u + v * v;
  } while (s >= 1 || s == 0);
  s = sqrt(-2 * log(s) / s);
  rng->spare = v * s;
  rng->has_spare = true;
  return u * s;
}

double Price(Option option, double spot, double volatility, long paths,
             double* std_error) {
  const double dt = option.maturity / option.fixings;
  const double drift = (kRate - 0.5 * volatility * volatility) * dt;
  double sum = 0, sum_squares = 0;

#pragma omp parallel for reduction(+ : sum, sum_squares) firstprivate(spot) \
    schedule(runtime)
  for (long path = 0; path < paths; ++path) {
    Rng rng = {.state = 12345 + 1000003 * (uint64_t)path};
    double price = spot, average = 0;
    int t;
    for (t = 0; t < option.fixings; ++t) {
      price *= exp(drift + volatility * sqrt(dt) * Gaussian(&rng));
      if (price > option.barrier) break;
      average += price / option.fixings;
    }
    if (t < option.fixings) continue;  // Knocked out.
    const double payoff = fmax(average - option.strike, 0);
    sum += payoff;
    sum_squares += payoff * payoff;
  }

  const double discount = exp(-kRate * option.maturity), mean = sum / paths;
  if (std_error != NULL) {
    *std_error = discount * sqrt((sum_squares / paths - mean * mean) / paths);
  }
  return discount * mean;
}

int main(int argc, char** argv) {
  const int64_t paths = argc > 1 ? strtoll(argv[1], NULL, 10) : 100000;
  const Option option = {.strike = 100, .barrier = 140, .maturity = 1, .fixings = 12};
  double* error = malloc(sizeof(*error));
  const double price = Price(option, 100, 0.25, paths, error);
  printf("%" PRId64 " paths: %.4f +/- %.4f\n", paths, price, *error);
  free(error);
}

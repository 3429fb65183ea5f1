/* Histogram equalisation of an 8-bit image, after a 3x3 median filter. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define LEVELS 256
#define CLAMP(v, lo, hi) ((v) < (lo) ? (lo) : (v) > (hi) ? (hi) : (v))
#define SWAP(T, a, b) do { T swap_ = (a); (a) = (b); (b) = swap_; } while (0)

static void
median_filter (int h, int w, const uint8_t src[h][w], uint8_t dst[h][w])
{
  uint8_t window[9];

#pragma omp parallel for collapse (2) private (window)
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      {
        int n = 0;
        for (int dy = -1; dy <= 1; dy++)
          for (int dx = -1; dx <= 1; dx++)
            {
              window[n] = src[CLAMP (y + dy, 0, h - 1)][CLAMP (x + dx, 0, w - 1)];
              for (int k = n++; k > 0 && window[k - 1] > window[k]; k--)
                SWAP (uint8_t, window[k - 1], window[k]);
            }
        dst[y][x] = window[4];
      }
}

void
equalize (int h, int w, const uint8_t src[h][w], uint8_t dst[h][w])
{
  unsigned histogram[LEVELS] = { 0 };
  uint8_t lut[LEVELS];
  uint8_t *const first = &dst[0][0], *const last = first + h * w;

  median_filter (h, w, src, dst);

#pragma omp parallel for reduction (+:histogram[:LEVELS])
  for (int i = 0; i < h * w; i++)
    ++histogram[first[i]];

  unsigned long seen = 0;
  for (int level = 0; level < LEVELS; level++)
    {
      seen += histogram[level];
      lut[level] = (uint8_t) (seen * (LEVELS - 1) / (h * w));
    }

#pragma omp parallel for firstprivate (lut)
  for (uint8_t *p = first; p < last; p++)
    *p = lut[*p];
}

int
main (void)
{
  const int h = 480, w = 640;
  uint8_t (*src)[w] = malloc (h * sizeof *src), (*dst)[w] = malloc (h * sizeof *dst);

  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      src[y][x] = 90 + (x + y) / 32 + rand () % 16;
  equalize (h, w, src, dst);
  printf ("corners: %d %d -> %d %d\n", src[0][0], src[h - 1][w - 1], dst[0][0], dst[h - 1][w - 1]);
  free (src);
  free (dst);
  return 0;
}

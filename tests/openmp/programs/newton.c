// Draws the basins of Newton's method for z^3 = 1, as a PPM image.
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 24, CHANNELS = 3 };
typedef unsigned char byte;

static const byte palette[][CHANNELS] = {{230, 60, 50}, {60, 200, 90}, {70, 110, 240}};

static int basin(double complex z, int *steps) {
	const double complex roots[] = {1, -0.5 + 0.8660254037844386 * I, -0.5 - 0.8660254037844386 * I};
	for (*steps = 0; *steps < LIMIT; ++*steps) {
		for (unsigned r = 0; r < sizeof roots / sizeof roots[0]; r++)
			if (cabs(z - roots[r]) < 1e-3) return r;
		z -= (z * z * z - 1) / (3 * z * z);
	}
	return -1;
}

// Returns how many pixels did not converge.
long render(byte *image, int width, int height, double scale) {
	long lost = 0;
	#pragma omp parallel for schedule(dynamic, 1) num_threads(4)
	for (int y = height - 1; y >= 0; y--) {
		byte *p = image + (size_t)(height - 1 - y) * width * CHANNELS;
		for (int x = 0; x < width; x++) {
			int steps, root = basin(scale * ((x - width / 2 + 0.3) + (y - height / 2 + 0.4) * I), &steps);
			switch (root) {
			case -1:
				*p++ = 0, *p++ = 0, *p++ = 0;
				#pragma omp atomic
				lost += 1;
				break;
			default:
				for (const byte *c = palette[root]; c != palette[root] + CHANNELS; c++)
					*p++ = *c * (LIMIT - steps) / LIMIT;
			}
		}
	}
	return lost;
}

int main(void) {
	int width = 320, height = 240;
	byte *image = malloc(width * height * CHANNELS);
	if (!image) return perror("malloc"), 1;
	fprintf(stderr, "%ld pixels lost\n", render(image, width, height, 0.01));
	printf("P6\n%d %d\n255\n", width, height);
	fwrite(image, CHANNELS, width * height, stdout);
	free(image);
}

// Host memory of declared size, private arrays, a reduction of an array, a pointer as a counter.
#include "program.h"

void equalize(int h, int w, const uint8_t src[h][w], uint8_t dst[h][w]);

enum { HEIGHT = 19, WIDTH = 45 };

TEST(gives_the_same_image) {
    uint8_t image[HEIGHT][WIDTH], want[HEIGHT][WIDTH], got[HEIGHT][WIDTH] = {{0}};
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) image[y][x] = (uint8_t)(x + uniform(60, 150));
    BUILT(equalize)(HEIGHT, WIDTH, image, want);
    assert_ok(RF_CALL(equalize, HEIGHT, WIDTH, image, got));
    assert_memory_equal(got, want, sizeof want);
}

RUN_TESTS(cmocka_unit_test(gives_the_same_image))

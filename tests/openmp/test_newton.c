// Complex numbers, a constant table, pointers that walk, a loop that counts down, an atomic scalar.
#include "program.h"

long render(unsigned char *image, int width, int height, double scale);

enum { WIDTH = 37, HEIGHT = 26 };

TEST(draws_the_same_image) {
    RF_SCOPE;
    unsigned char image[HEIGHT * WIDTH * 3];
    long lost = BUILT(render)(image, WIDTH, HEIGHT, 0.05);
    assert_true(lost > 0);
    rf_array ours = rf_ones(RF_U8, RF_SHAPE(HEIGHT, WIDTH, 3));
    assert_gives(RF_CALL_VALUE(render, ours, WIDTH, HEIGHT, 0.05), (double)lost, 0);
    assert_matches(ours, image, 0);
}

RUN_TESTS(cmocka_unit_test(draws_the_same_image))

/* Logistic regression by gradient descent. Each thread keeps its own partial
   gradient, and adds it to the total when it is done. */
#include <stdio.h>
#include <stdlib.h>
#include <math.h>
#include <omp.h>

#define FEATURES 5

static double sigmoid(double z)
{
    return 1. / (1. + exp(-z));
}

/* Called by every thread of a team. */
static void accumulate(int n, double (*X)[FEATURES], const char *y, const double *w,
                       double *grad, double *loss)
{
    double my_grad[FEATURES], my_loss = 0.;
    int i, f;

    for (f = 0; f < FEATURES; f++) my_grad[f] = 0.;

    #pragma omp for nowait
    for (i = 0; i < n; i++) {
        double z = 0., p;
        for (f = 0; f < FEATURES; f++) z += w[f] * X[i][f];
        p = sigmoid(z);
        my_loss -= y[i] ? log(p) : log(1. - p);
        for (f = 0; f < FEATURES; f++) my_grad[f] += (p - y[i]) * X[i][f];
    }

    #pragma omp critical (merge)
    {
        for (f = 0; f < FEATURES; f++) grad[f] += my_grad[f];
        *loss += my_loss;
    }
}

/* Returns the mean loss before the last step. */
double train(int n, double (*X)[FEATURES], const char *y, double *w, double rate, int epochs)
{
    double loss = 0.;

    while (epochs-- > 0) {
        double grad[FEATURES] = {0.};
        int f;

        loss = 0.;
        #pragma omp parallel
        {
            accumulate(n, X, y, w, grad, &loss);
            #pragma omp barrier
            #pragma omp master
            loss /= n;
        }
        for (f = 0; f < FEATURES; f++) w[f] -= rate * grad[f] / n;
    }
    return loss;
}

int main(void)
{
    int n = 5000, i, f;
    double (*X)[FEATURES] = malloc(n * sizeof *X), w[FEATURES] = {0.}, t;
    char *y = malloc(n);

    for (i = 0; i < n; i++) {
        for (f = 0; f < FEATURES; f++) X[i][f] = 2. * rand() / RAND_MAX - 1.;
        y[i] = sigmoid(3. * X[i][0] - 2. * X[i][3]) > (double) rand() / RAND_MAX;
    }
    t = omp_get_wtime();
    printf("loss %.5f\n", train(n, X, y, w, 2., 200));
    printf("w[0] = %.2f, w[3] = %.2f in %.3f s\n", w[0], w[3], omp_get_wtime() - t);
    free(X); free(y);
    return 0;
}

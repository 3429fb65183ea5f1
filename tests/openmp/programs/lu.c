// LU decomposition with partial pivoting, and a solver built on it.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define TINY 1.0e-20

double **alloc_matrix(int n)
{
	double **a = (double **)malloc(n * sizeof(double *));
	for (int i = 0; i < n; i++)
		a[i] = (double *)malloc(n * sizeof(double));
	return a;
}

// Overwrites a with L and U. Returns 0, or -1 if the matrix is singular.
int lu_decompose(double **a, int *perm, int n)
{
	int i, j, k;

	for (i = 0; i < n; i++)
		perm[i] = i;

	for (k = 0; k < n; k++) {
		int pivot = k;
		double big = 0.0;
		for (i = k; i < n; i++) {
			if (fabs(a[i][k]) > big) {
				big = fabs(a[i][k]);
				pivot = i;
			}
		}
		if (big < TINY)
			return -1;

		if (pivot != k) {
			int t = perm[k];
			perm[k] = perm[pivot];
			perm[pivot] = t;
			#pragma omp parallel for
			for (j = 0; j < n; j++) {
				double s = a[k][j];
				a[k][j] = a[pivot][j];
				a[pivot][j] = s;
			}
		}

		#pragma omp parallel for private(j) schedule(static, 4) if (n - k > 16)
		for (i = k + 1; i < n; i++) {
			double *row = a[i];
			row[k] /= a[k][k];
			for (j = k + 1; j < n; j++)
				row[j] -= row[k] * a[k][j];
		}
	}
	return 0;
}

void lu_solve(double **lu, const int *perm, const double *b, double *x, int n)
{
	double *y = malloc(n * sizeof *y);

	for (int i = 0; i < n; i++) {
		y[i] = b[perm[i]];
		for (int j = 0; j < i; j++)
			y[i] -= lu[i][j] * y[j];
	}
	for (int i = n - 1; i >= 0; i--) {
		double sum = 0.0;
		#pragma omp parallel for reduction(+ : sum)
		for (int j = i + 1; j < n; j++)
			sum += lu[i][j] * x[j];
		x[i] = (y[i] - sum) / lu[i][i];
	}
	free(y);
}

int main(void)
{
	const int n = 300;
	double **a = alloc_matrix(n);
	double *b = calloc(n, sizeof(double)), *x = malloc(n * sizeof(double));
	int *perm = malloc(n * sizeof(int));

	srand(1);
	for (int i = 0; i < n; i++)
		for (int j = 0; j < n; j++)
			b[i] += a[i][j] = rand() / (double)RAND_MAX - 0.5;

	double start = omp_get_wtime();
	if (lu_decompose(a, perm, n) != 0) {
		puts("singular");
		return EXIT_FAILURE;
	}
	lu_solve(a, perm, b, x, n);
	printf("x[0] = %f (should be 1), %.3f s\n", x[0], omp_get_wtime() - start);
	return EXIT_SUCCESS;
}

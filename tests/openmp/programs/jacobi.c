/*
 * Poisson's equation on the unit square, by Jacobi iteration.
 * usage: jacobi [n]
 */
#include <stdio.h>
#include <stdlib.h>
#include <math.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define IDX(i,j) ((i)*(n+2)+(j))
#define MAX(a,b) (((a)>(b))?(a):(b))

void init(int n, double *u, double *unew, double *f)
{
  int i, j;
  double h = 1.0/(n+1);

#pragma omp parallel for private(j)
  for (i=0; i<=n+1; i++)
    for (j=0; j<=n+1; j++) {
      u[IDX(i,j)] = unew[IDX(i,j)] = (j == 0) ? sin(M_PI*i*h) : 0.0;
      f[IDX(i,j)] = 8.0*exp(-20.0*(pow(i*h-0.5,2) + pow(j*h-0.5,2)));
    }
}

/* Returns the number of sweeps. The answer is left in u. */
int jacobi(int n, double *u, double *unew, double *f, double tol, int maxit)
{
  int i, j, iter = 0;
  double h2 = 1.0/((n+1)*(n+1));
  double diff = tol + 1.0, *tmp, *result = u;

  while (diff > tol && iter < maxit) {
    diff = 0.0;
#pragma omp parallel for default(none) shared(u,unew,f,n,h2) private(i,j) \
        reduction(max:diff) schedule(static)
    for (i=1; i<=n; i++) {
      for (j=1; j<=n; j++) {
        unew[IDX(i,j)] = 0.25*(u[IDX(i-1,j)] + u[IDX(i+1,j)] +
                               u[IDX(i,j-1)] + u[IDX(i,j+1)] + h2*f[IDX(i,j)]);
        diff = MAX(diff, fabs(unew[IDX(i,j)] - u[IDX(i,j)]));
      }
    }
    tmp = u; u = unew; unew = tmp;
    iter++;
  }

  if (u != result) {
#pragma omp parallel for
    for (i=0; i<(n+2)*(n+2); i++) result[i] = u[i];
  }
  return iter;
}

int main(int argc, char **argv)
{
  int n = argc > 1 ? atoi(argv[1]) : 64, iter;
  size_t bytes = (n+2)*(n+2)*sizeof(double);
  double *u = malloc(bytes), *unew = malloc(bytes), *f = malloc(bytes);

  if (!u || !unew || !f) {
    fprintf(stderr, "out of memory\n");
    return 1;
  }
#ifdef _OPENMP
  printf("%d threads\n", omp_get_max_threads());
#endif
  init(n, u, unew, f);
  iter = jacobi(n, u, unew, f, 1e-6, 100000);
  printf("%d sweeps, centre = %g\n", iter, u[IDX(n/2,n/2)]);
  free(u); free(unew); free(f);
  return 0;
}

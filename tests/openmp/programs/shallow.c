/**********************************************************************
 * Linear shallow water waves in a closed basin, on a staggered grid.
 * Translated from Fortran, COMMON block and all.
 **********************************************************************/
#include <stdio.h>
#include <math.h>
#include <sys/time.h>

#ifndef NX
# define NX 24
#endif
#define NY (NX - 4)
#define SQR(x) ((x) * (x))

static double eta[NX][NY], u[NX + 1][NY], v[NX][NY + 1];
static double depth[NX][NY];
static const double gravity = 9.81, dx = 100.0, dt = 2.0;
double elapsed = 0.0;
int nstep;

void initial(double height)
   {
   int i, j;

   #pragma omp parallel for collapse(2)
   for (i = 0; i < NX; i++)
      for (j = 0; j < NY; j++)
         {
         depth[i][j] = 20.0 + 10.0 * i / NX;
         eta[i][j] = height * exp(-(SQR(i - NX / 3) + SQR(j - NY / 2)) / 9.0);
         }
   }

void advance(int steps)
   {
   int i, j, n;

   #pragma omp parallel private(n, j)
   for (n = 0; n < steps; n++)
      {
      #pragma omp for nowait
      for (i = 1; i < NX; i++)
         for (j = 0; j < NY; j++)
            u[i][j] -= gravity * dt / dx * (eta[i][j] - eta[i - 1][j]);

      #pragma omp for
      for (i = 0; i < NX; i++)
         for (j = 1; j < NY; j++)
            v[i][j] -= gravity * dt / dx * (eta[i][j] - eta[i][j - 1]);

      #pragma omp for collapse(2) schedule(static)
      for (i = 0; i < NX; i++)
         for (j = 0; j < NY; j++)
            eta[i][j] -= depth[i][j] * dt / dx * (u[i + 1][j] - u[i][j] + v[i][j + 1] - v[i][j]);

      #pragma omp single
         {
         elapsed += dt;
         nstep++;
         }
      }
   }

/* out[0] is the time, out[1] the energy, out[2] and out[3] the extremes of the surface. */
int diagnose(double out[4])
   {
   double energy = 0.0, lo = HUGE_VAL, hi = -HUGE_VAL;
   register int i, j;

   #pragma omp parallel for private(j) reduction(+:energy) reduction(min:lo) reduction(max:hi)
   for (i = 0; i < NX; i++)
      for (j = 0; j < NY; j++)
         {
         energy = energy + gravity * SQR(eta[i][j]) + depth[i][j] * (SQR(u[i][j]) + SQR(v[i][j]));
         if (eta[i][j] < lo) lo = eta[i][j];
         if (eta[i][j] > hi) hi = eta[i][j];
         }
   out[0] = elapsed; out[1] = 0.5 * energy; out[2] = lo; out[3] = hi;
   return nstep;
   }

int main()
   {
   struct timeval t0, t1;
   double out[4];

   gettimeofday(&t0, NULL);
   initial(1.5);
   while (diagnose(out) < 500)
      {
      printf(" t = %7.1f  E = %12.5e  range %8.4f %8.4f\n", out[0], out[1], out[2], out[3]);
      advance(100);
      }
   gettimeofday(&t1, NULL);
   printf(" %ld us\n", (long) ((t1.tv_sec - t0.tv_sec) * 1000000 + t1.tv_usec - t0.tv_usec));
   return 0;
   }

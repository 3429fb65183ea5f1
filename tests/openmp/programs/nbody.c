// All-pairs gravity with OpenACC.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SOFTENING 1e-2f

typedef struct { float x, y, z; } Vec3;
typedef struct { Vec3 pos, vel; float mass; } Body;

#pragma acc routine seq
static float invCube(Vec3 d) {
  float inv = 1.0f / sqrtf(d.x*d.x + d.y*d.y + d.z*d.z + SOFTENING);
  return inv * inv * inv;
}

// Returns the kinetic energy at the end.
float simulate(Body *restrict p, int n, float dt, int nIters) {
  float kinetic = 0.0f;

  #pragma acc data copy(p[0:n])
  {
    for (int iter = 0; iter < nIters; iter++) {
      #pragma acc parallel loop gang present(p[0:n]) vector_length(128)
      for (int i = 0; i < n; i++) {
        float Fx = 0.0f, Fy = 0.0f, Fz = 0.0f;

        #pragma acc loop vector reduction(+:Fx,Fy,Fz)
        for (int j = 0; j < n; j++) {
          Vec3 d = { p[j].pos.x - p[i].pos.x, p[j].pos.y - p[i].pos.y, p[j].pos.z - p[i].pos.z };
          float s = p[j].mass * invCube(d);
          Fx += d.x * s; Fy += d.y * s; Fz += d.z * s;
        }
        p[i].vel.x += dt*Fx; p[i].vel.y += dt*Fy; p[i].vel.z += dt*Fz;
      }

      #pragma acc kernels
      #pragma acc loop independent
      for (int i = 0; i < n; i++) {
        Body *b = p + i;
        b->pos.x += b->vel.x*dt; b->pos.y += b->vel.y*dt; b->pos.z += b->vel.z*dt;
      }
    }

    #pragma acc parallel loop reduction(+:kinetic)
    for (int i = 0; i < n; i++) {
      const Vec3 v = p[i].vel;
      kinetic += 0.5f * p[i].mass * (v.x*v.x + v.y*v.y + v.z*v.z);
    }
  }
  return kinetic;
}

int main(const int argc, const char** argv) {
  const int nBodies = argc > 1 ? atoi(argv[1]) : 1024;
  Body *p = (Body*)calloc(nBodies, sizeof(Body));

  for (int i = 0; i < nBodies; i++) {
    p[i].pos = (Vec3){ rand() / (float)RAND_MAX, rand() / (float)RAND_MAX, rand() / (float)RAND_MAX };
    p[i].mass = 1.0f / nBodies;
  }
  printf("%d bodies: kinetic energy %0.5f\n", nBodies, simulate(p, nBodies, 0.01f, 10));
  free(p);
}

/* Lennard-Jones fluid in a periodic box: velocity Verlet with a half neighbour list. */
#include <stdio.h>
#include <stdlib.h>
#include <math.h>

#define MAXNEIGH 96

static const double epsilon = 1.0, sigma = 1.0;
static const double rcut = 2.0;
static const double skin = 0.3;
const int rebuild_every = 4;

struct system {
    int natoms;
    double box;
    double *rx, *ry, *rz;
    double *vx, *vy, *vz;
    double *fx, *fy, *fz;
    int *nneigh, *neigh;
};

/* minimum image convention */
static inline double pbc(double d, const double box)
{
    return d - box*rint(d/box);
}

void build_neighbours(struct system *s)
{
    const double rlistsq = (rcut+skin)*(rcut+skin);
    int i, j;

#if defined(_OPENMP)
#pragma omp parallel for private(j) schedule(dynamic)
#endif
    for (i=0; i < s->natoms; ++i) {
        int *list = s->neigh + i*MAXNEIGH;
        s->nneigh[i] = 0;
        for (j=i+1; j < s->natoms; ++j) {
            double dx = pbc(s->rx[i] - s->rx[j], s->box);
            double dy = pbc(s->ry[i] - s->ry[j], s->box);
            double dz = pbc(s->rz[i] - s->rz[j], s->box);
            if (dx*dx + dy*dy + dz*dz > rlistsq) continue;
            if (s->nneigh[i] == MAXNEIGH) break;
            list[s->nneigh[i]++] = j;
        }
    }
}

/* returns the potential energy */
double forces(struct system *s)
{
    double epot = 0.0;
    const double c12 = 4.0*epsilon*pow(sigma,12.0), c6 = 4.0*epsilon*pow(sigma,6.0);

#pragma omp parallel reduction(+:epot)
    {
        int i, k;
        double dx, dy, dz, rsq;

#pragma omp for
        for (i=0; i < s->natoms; ++i)
            s->fx[i] = s->fy[i] = s->fz[i] = 0.0;

#pragma omp for schedule(dynamic,8)
        for (i=0; i < s->natoms; ++i) {
            double f[3] = {0.0, 0.0, 0.0};
            for (k=0; k < s->nneigh[i]; ++k) {
                const int j = s->neigh[i*MAXNEIGH + k];
                dx = pbc(s->rx[i] - s->rx[j], s->box);
                dy = pbc(s->ry[i] - s->ry[j], s->box);
                dz = pbc(s->rz[i] - s->rz[j], s->box);
                rsq = dx*dx + dy*dy + dz*dz;
                if (rsq < rcut*rcut) {
                    double r2 = 1.0/rsq, r6 = r2*r2*r2;
                    double ffac = (12.0*c12*r6 - 6.0*c6)*r6*r2;
                    epot += r6*(c12*r6 - c6);
                    f[0] += dx*ffac; f[1] += dy*ffac; f[2] += dz*ffac;
#pragma omp atomic
                    s->fx[j] -= dx*ffac;
#pragma omp atomic
                    s->fy[j] -= dy*ffac;
#pragma omp atomic
                    s->fz[j] -= dz*ffac;
                }
            }
#pragma omp atomic update
            s->fx[i] += f[0];
#pragma omp atomic update
            s->fy[i] += f[1];
#pragma omp atomic update
            s->fz[i] += f[2];
        }
    }
    return epot;
}

static void kick(struct system *s, double dt)
{
    int i;
#pragma omp parallel for
    for (i=0; i < s->natoms; ++i) {
        s->vx[i] += 0.5*dt*s->fx[i];
        s->vy[i] += 0.5*dt*s->fy[i];
        s->vz[i] += 0.5*dt*s->fz[i];
    }
}

/* returns the potential energy at the end */
double run(struct system *s, int nsteps, double dt)
{
    double epot;
    int step, i;

    build_neighbours(s);
    epot = forces(s);
    for (step=1; step <= nsteps; ++step) {
        kick(s, dt);
#pragma omp parallel for
        for (i=0; i < s->natoms; ++i) {
            s->rx[i] += dt*s->vx[i];
            s->ry[i] += dt*s->vy[i];
            s->rz[i] += dt*s->vz[i];
        }
        if (step % rebuild_every == 0) build_neighbours(s);
        epot = forces(s);
        kick(s, dt);
    }
    return epot;
}

int main(void)
{
    const int side = 6, n = side*side*side;
    struct system s;
    double **fields[] = {&s.rx, &s.ry, &s.rz, &s.vx, &s.vy, &s.vz, &s.fx, &s.fy, &s.fz};
    int i;

    s.natoms = n;
    s.box = 1.15*side;
    for (i=0; i < 9; ++i) *fields[i] = (double *)calloc(n, sizeof(double));
    s.nneigh = (int *)malloc(n*sizeof(int));
    s.neigh = (int *)malloc(n*MAXNEIGH*sizeof(int));
    for (i=0; i < n; ++i) {
        s.rx[i] = 1.15*(i % side) + 0.1*drand48();
        s.ry[i] = 1.15*(i/side % side) + 0.1*drand48();
        s.rz[i] = 1.15*(i/(side*side)) + 0.1*drand48();
    }
    for (i=1; i <= 5; ++i) printf("% 6d % 16.8f\n", 20*i, run(&s, 20, 0.004));
    return 0;
}

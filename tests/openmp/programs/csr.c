/** @file csr.c  Sparse matrix-vector product, and conjugate gradients. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "csr.h"

void spmv( const csr_matrix *A, const real_t * restrict x, real_t * restrict y )
{
    #pragma omp parallel for schedule(dynamic, 64)
    for ( int row = 0; row < A->nrows; ++row )
    {
        const real_t *val = A->values + A->row_ptr[row];
        const real_t *end = A->values + A->row_ptr[row + 1];
        const int    *col = A->col_idx + A->row_ptr[row];
        real_t sum = 0;

        for ( ; val < end; ++val, ++col )
            sum += *val * x[*col];
        y[row] = sum;
    }
}

static real_t dot( size_t n, const real_t *x, const real_t *y )
{
    real_t result = 0;
    #pragma omp parallel for simd reduction(+:result)
    for ( size_t i = 0; i < n; ++i )
        result += x[i] * y[i];
    return result;
}

/** y = a x + b y */
static void axpby( size_t n, real_t a, const real_t *x, real_t b, real_t *y )
{
    #pragma omp parallel for
    for ( size_t i = 0; i < n; ++i )
        y[i] = a * x[i] + b * y[i];
}

/** Improves x. @return the steps taken, or -1 if memory ran out. */
int cg_solve( const csr_matrix *A, const real_t *b, real_t *x, real_t tol )
{
    const int n = A->nrows;
    real_t *r  = malloc( n * sizeof(real_t) );
    real_t *p  = calloc( n, sizeof(real_t) );
    real_t *Ap = malloc( n * sizeof(real_t) );
    int k = -1;

    if ( !r || !p || !Ap )
        goto done;

    spmv( A, x, r );
    axpby( n, 1, b, -1, r );

    real_t rho = dot( n, r, r ), beta = 0;
    for ( k = 0; k < n && sqrt( rho ) > tol; ++k )
    {
        axpby( n, 1, r, beta, p );
        spmv( A, p, Ap );
        const real_t alpha = rho / dot( n, p, Ap ), rho_old = rho;
        axpby( n, alpha, p, 1, x );
        axpby( n, -alpha, Ap, 1, r );
        rho  = dot( n, r, r );
        beta = rho / rho_old;
    }

done:
    free( r );
    free( p );
    free( Ap );
    return k;
}

int main( void )
{
    enum { N = 1000 };
    csr_matrix A = { N, malloc( (N + 1) * sizeof(int) ), malloc( 3 * N * sizeof(int) ),
                     malloc( 3 * N * sizeof(real_t) ) };
    static real_t b[N], x[N];
    int nnz = 0;

    for ( int i = 0; i < N; ++i )
    {
        A.row_ptr[i] = nnz;
        for ( int j = i - 1; j <= i + 1; ++j )
        {
            if ( j < 0 || j >= N ) continue;
            A.col_idx[nnz]  = j;
            A.values[nnz++] = ( i == j ) ? 2.5 : -1.0;
        }
        b[i] = 1;
    }
    A.row_ptr[N] = nnz;

    int steps = cg_solve( &A, b, x, 1e-8 );
    printf( "%d steps, x[N/2] = %.6f\n", steps, (double) x[N / 2] );
    return 0;
}

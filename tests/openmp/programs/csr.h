#ifndef CSR_H
#define CSR_H

#ifdef SINGLE_PRECISION
typedef float real_t;
#else
typedef double real_t;
#endif

/** A square matrix in compressed sparse row form. */
typedef struct csr_matrix
{
    int     nrows;
    int    *row_ptr;   /**< nrows + 1 offsets */
    int    *col_idx;
    real_t *values;
} csr_matrix;

void spmv( const csr_matrix *A, const real_t *x, real_t *y );
int  cg_solve( const csr_matrix *A, const real_t *b, real_t *x, real_t tol );

#endif /* CSR_H */

// Values of all 15 element types on top of the IR, which has no complex numbers and no arithmetic
// on halves.
#ifndef RF_IR_NUMBER_H
#define RF_IR_NUMBER_H

#include "ir/build.h"

// A function takes or gives a complex number as two consecutive values.
typedef struct {
    rf_dtype type;
    rf_instr *part[2];
} rf_number;

rf_number rf_number_param(rf_builder *b, rf_dtype type);
rf_number rf_number_const(rf_builder *b, rf_dtype type, double real);

// Complex to real keeps the real part; complex to bool looks at both.
rf_number rf_number_cast(rf_builder *b, rf_number x, rf_dtype type);

// A basic or math operation. Halves are computed in float32 and rounded back. On bools, ADD and MAX
// are OR, and MUL and MIN are AND. Complex numbers have ADD, SUB, MUL, NEG, EQ, NE and SELECT.
#define rf_number_op(b, op, ...) rf_number_apply(b, RF_OP_##op, (const rf_number[]){__VA_ARGS__})
rf_number rf_number_apply(rf_builder *b, rf_op op, const rf_number *args);

// ---- Likewise for real values of any lanes

rf_instr *rf_real_apply(rf_builder *b, rf_op op, rf_instr *x, rf_instr *y);
rf_instr *rf_bits_of(rf_builder *b, rf_instr *x);               // As an unsigned integer.
rf_instr *rf_fold_vector(rf_builder *b, rf_op op, rf_instr *x); // By halves, down to one lane.

// What an atomic leaves in memory, given its operands after the index.
rf_instr *rf_updated(rf_builder *b, rf_op atomic, rf_instr *present, rf_instr *const *operands);

#endif

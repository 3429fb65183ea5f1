// Copies one function into another's builder: the frame of every pass, and of inlining.
#ifndef RF_IR_COPY_H
#define RF_IR_COPY_H

#include "ir/build.h"

typedef struct rf_copier rf_copier;
struct rf_copier {
    rf_builder *b;
    const rf_func *source;
    rf_instr **values;    // By id in the source: what stands for that value or construct.
    rf_object **objects;  // Likewise. Objects left NULL are copied on first use.
    rf_instr *returns_to; // Where the source's return goes; NULL to return.

    // Optional. Returns true if it has dealt with the instruction, and set its value if it has one.
    bool (*rewrite)(rf_copier *c, const rf_instr *instr);
    void *context;
};

rf_copier rf_copier_new(rf_builder *b, const rf_func *source);

// Starts a pass: begins *b as a function with the name, params and globals of the source.
rf_copier rf_copier_for_pass(rf_builder *b, rf_arena *arena, const rf_func *source);

rf_instr *rf_copied(rf_copier *c, const rf_instr *value);
rf_instr **rf_copied_args(rf_copier *c, const rf_instr *instr);
rf_object *rf_copied_object(rf_copier *c, const rf_object *object);
void rf_copy_instr(rf_copier *c, const rf_instr *instr); // As it is; bodies are still rewritten.
void rf_copy_or_rewrite(rf_copier *c, const rf_instr *instr);
void rf_copy_region(rf_copier *c, const rf_region *region);

// Opens a construct of the same kind to stand for `old`, with other operands.
rf_instr *rf_copy_open(rf_copier *c, const rf_instr *old, int count, rf_instr *const *args);

// Makes `values` stand for `old`. NULL, the results of a construct that is never left, gives zeros.
void rf_copy_bind(rf_copier *c, int count, rf_instr *const *old, rf_instr *const *values);

// Builds the body of a function that has no globals, at the builder's present place.
void rf_ir_inline(rf_builder *b, const rf_func *func, rf_instr *const *args, rf_instr **results);
void rf_copy_inline(rf_copier *c, rf_instr *const *args, rf_instr **results); // Its source's.

#endif

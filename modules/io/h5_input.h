/* The parts of the HDF5 reader. Each rank opens the file by itself, read-only. */
#pragma once

#include "data/value.h"
#include "io/h5.h"

/* Reads a numeric attribute of exactly `count` elements. False if there is none like that. */
bool h5_numbers(hid_t object, const char *name, int count, hid_t memory_type, void *numbers);

/* A string attribute, of fixed or variable length; empty if there is none. */
phrase h5_text(hid_t object, const char *name);

/* All that are numbers, a boolean or one text. */
void h5_attributes(hid_t object, attributes *to);

void load_h5_labels(hid_t dataset, bool is_packed, dense *array);

void describe_h5_dense(hid_t dataset, dense *array);
void load_h5_dense(hid_t dataset, dense *array);

bool is_h5_sparse(hid_t group);
void describe_h5_sparse(hid_t group, sparse *matrix);
void load_h5_sparse(hid_t group, sparse *matrix);

void open_h5_record(hid_t group, record *made);

bool is_h5_hierarchy(hid_t group);
void describe_h5_hierarchy(hid_t group, value *result);
void load_h5_hierarchy(hid_t group, value *result);

/* The parts of the HDF5 reader. Each rank opens the file by itself, read-only. */
#pragma once

#include "data/value.h"
#include "io/h5_attributes.h"

bool is_h5_scale(hid_t object);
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

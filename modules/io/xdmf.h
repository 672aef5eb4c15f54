#pragma once

#include "core/element.h"

#include <stdio.h>

/* So that it stays text, in an element or an attribute. */
void put_xml_text(FILE *to, const char *text);

/* A reference to a dataset of an HDF5 file in the same folder. */
void put_xdmf_item(FILE *to, element_type type, const char *sizes, const char *file,
                   const char *dataset);

/* Not collective. Describes the output's arrays of two and three axes for ParaView and VisIt, in a
 * file in the same folder. If there are none, a description of an earlier output goes. A file that
 * a user has written or changed stays. */
void write_xdmf(const char *output, const char *path);

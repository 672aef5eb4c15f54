#pragma once

/* Not collective. Describes the output's arrays of two and three axes for ParaView and VisIt, in a
 * file in the same folder. If there are none, a description of an earlier output goes. A file that
 * a user has written or changed stays. */
void write_xdmf(const char *output, const char *path);

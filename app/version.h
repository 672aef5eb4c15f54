#pragma once

#define KERNDECK_VERSION "0.2.0"

/* Of the output file. It rises only when an older reader would misread a newer file. */
enum { OUTPUT_FORMAT_VERSION = 1 };

/* `compress`'s codec as an HDF5 filter, for the plug-in and for the executable's own HDF5. */
#pragma once

#include "filter/parameters.h"

/* What HDF5 looks for in a plug-in. The second gives an H5Z_class2_t. */
__attribute__((visibility("default"))) int H5PLget_plugin_type(void);
__attribute__((visibility("default"))) const void *H5PLget_plugin_info(void);

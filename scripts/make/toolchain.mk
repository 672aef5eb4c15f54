# Chooses the target, and defines $(compile), $(link), $(libraries) and $(check_toolchain).

.DEFAULT_GOAL := all

ifeq ($(origin CC),default)
CC := clang-19
endif
can_compile_for = $(shell $(CC) -fopenmp --offload-arch=$(1) -nogpulib -nogpuinc -fsyntax-only \
                          -x c /dev/null 2>/dev/null && echo yes)
too_new = $(CC) cannot compile for $(1). Clang 19 takes sm_70 to sm_90, gfx90a and gfx942; \
          later cards, such as sm_100, sm_120 and gfx950, need a newer Clang as CC

# An NVIDIA card's code also runs on later cards of the same major compute capability. AMD's driver
# gives a version in decimal: 90010 is gfx90a.
ifndef TARGET
nvidia := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
                  sed -nE '1s/^([7-9]|[1-9][0-9])\..*/sm_\10/p')
amd := $(shell sed -n 's/^gfx_target_version //p' /sys/class/kfd/kfd/topology/nodes/*/properties 2>/dev/null)
card := $(firstword $(nvidia) $(if $(filter 90010,$(amd)),gfx90a) $(if $(filter 90402,$(amd)),gfx942) \
                    $(if $(filter 90500,$(amd)),gfx950))
is_card_too_new := $(and $(filter-out sm_70 sm_80 sm_90 gfx90a gfx942,$(card)),$(if $(call can_compile_for,$(card)),,yes))
$(if $(is_card_too_new),$(warning $(call too_new,$(card)). This builds for the CPU))
TARGET := $(if $(is_card_too_new),cpu,$(or $(card),cpu))
endif

ARCH ?= native
CFLAGS ?= -O3 -g
CUDA_PATH ?= $(firstword $(wildcard build/cuda) /usr/local/cuda)
# The OpenMP runtime is the compiler's own, unless another is named, with its omp.h. The offload
# runtime must match the compiler. Clang's resources are in LIBDIR/clang/VERSION.
compiler_libdir := $(abspath $(shell $(CC) -print-resource-dir 2>/dev/null)/../..)
LLVM_LIBDIR ?= $(compiler_libdir)
ifneq ($(LLVM_LIBDIR),$(compiler_libdir))
# <stdatomic.h> then includes its namesake there and comes out empty, so the code uses __atomic built-ins.
runtime_headers := $(addprefix -idirafter ,$(wildcard $(LLVM_LIBDIR)/clang/*/include))
own_offload_runtime := $(foreach file,$(wildcard $(compiler_libdir)/libomptarget.so),$(file) -Xlinker -rpath=$(compiler_libdir))
endif

package = $(shell pkg-config --$(1) $(2) 2>/dev/null)
MPI_CFLAGS ?= $(call package,cflags,ompi-c)
MPI_LIBS ?= $(call package,libs,ompi-c)
HDF5_CFLAGS ?= $(call package,cflags,hdf5-openmpi)
HDF5_LIBS ?= $(call package,libs,hdf5-openmpi)
BLAS_CFLAGS ?= $(call package,cflags,openblas)
BLAS_LIBS ?= $(call package,libs,openblas)
OTHER_LIBS ?= -lhdf5_hl -lyaml -lz -lzstd -lmetis -lamd -lbtf
# These two may be empty. The formats that need them are then refused.
ARCHIVE_LIBS ?= $(call package,libs,libarchive)
LZF_CFLAGS ?= $(call package,cflags,liblzf)
LZF_LIBS ?= $(call package,libs,liblzf)
CMOCKA_LIBS ?= -lcmocka

ifeq ($(TARGET),cpu)
offload :=
else ifeq ($(TARGET),emulated)
offload := -fopenmp-targets=$(shell $(CC) -dumpmachine 2>/dev/null) -DEMULATED_BUILD=1
image_flags := -Xoffload-linker $(LLVM_LIBDIR)/libomp.so -Xoffload-linker -lm
else ifneq ($(filter sm_%,$(TARGET)),)
offload := --offload-arch=$(TARGET) -foffload-lto --cuda-path=$(abspath $(CUDA_PATH)) \
           -Wno-unknown-cuda-version -fopenmp-extensions
# The limit on registers leaves alone the kernels that have launch bounds. Strength reduction would
# keep a pointer for each array of a loop, and several sweeps would then spill.
image_flags := -L$(LLVM_LIBDIR) -lomptarget.devicertl -Xcuda-ptxas -v -Xcuda-ptxas --maxrregcount=64  -Xcuda-ptxas --register-usage-level=0 \
               -Wl,--offload-opt=-disable-lsr \
               -Wl,--save-temps -Rpass-missed=openmp-opt -Rpass-analysis=openmp-opt
cuda_release = $(shell $(CUDA_PATH)/bin/ptxas --version 2>/dev/null | sed -n 's/.*release \([0-9]*\).*/\1/p')
# CUDA 13 writes cubins of ELF ABI version 8, which LLVM's runtime loads from 21.1.3 on.
loads_cuda_13 = $(shell printf '21.1.3\n%s\n' $$($(CC) -dumpversion) | sort -CV && echo yes)
check_cuda = $(if $(cuda_release),$(if $(or $(filter 12,$(cuda_release)),$(and $(filter-out 10 11,$(cuda_release)),$(loads_cuda_13))),,\
    $(error $(CUDA_PATH) is CUDA $(cuda_release). It must be 12, or later with LLVM 21.1.3 or later, which can load its cubins. Set \
            CUDA_PATH to CUDA 12, or run scripts/setup cuda)),\
    $(error $(CUDA_PATH) has no bin/ptxas. Set CUDA_PATH to CUDA 12, or run scripts/setup cuda))
else ifneq ($(filter gfx%,$(TARGET)),)
offload := --offload-arch=$(TARGET) -nogpulib -fopenmp-extensions -DAMD_BUILD=1
image_flags := -L$(LLVM_LIBDIR) -lomptarget.devicertl -Wl,--save-temps \
               -Rpass-missed=openmp-opt -Rpass-analysis=openmp-opt
else
$(error TARGET must be cpu, emulated, or a GPU such as sm_90 or gfx90a, not '$(TARGET)')
endif

# Tables leave fields to default to zero, and a lane loop that holds a loop is not vectorized.
warnings := -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-pass-failed \
            -Werror=excess-initializers
sanitizers := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all) \
              $(if $(COVERAGE),-fsanitize=fuzzer-no-link)
# With full debug information, Clang 19 drops a GPU kernel's launch bounds.
device_debug := $(if $(filter cpu emulated,$(TARGET)),,-Xarch_device -gline-tables-only)
# Before inlining, LLVM 19's OpenMPOpt misses a callee's store to its caller's variable within a
# loop, and the caller reads the old value. So it runs only at the link, when all has been inlined.
late_openmp_opt := $(if $(offload),-Xclang -mllvm -Xclang -openmp-opt-disable)
code := -fopenmp $(offload) $(CFLAGS) $(sanitizers)

# The width of the vectors that a kernel may hold in registers. It shapes data, so both passes of a
# GPU build take it from here.
has_avx512 := $(findstring AVX512F,$(shell $(CC) -march=$(ARCH) -dM -E -x c /dev/null 2>/dev/null))
vector_bytes := $(if $(and $(has_avx512),$(filter cpu,$(TARGET))),64,32)

# AVX-512's gathers and scatters are slower than the plain loads and stores that they replace.
tuning := $(foreach flag,-march=$(ARCH) $(if $(has_avx512),-mno-gather -mno-scatter),\
            $(if $(filter cpu emulated,$(TARGET)),,-Xarch_host) $(flag))

# For Intel's processors Clang cuts AVX-512's vectors in half, which suits kernels that wait for memory.
# Those that hold a tile in registers would run out of them.
whole_vectors := $(if $(filter 64,$(vector_bytes)),-mprefer-vector-width=512)
interpreters := modules/lib/formula/evaluator modules/lib/fusion/pair_fold \
                modules/lib/pattern/item_kernel modules/patterns/stencil_kernel
with_register_tiles := modules/lib/gemm/portable modules/lib/gemm/thin $(interpreters) modules/lib/sparse/dense_products \
                       modules/lib/fusion/product_search \
                       $(addprefix modules/lib/direct/,small_fronts panel_launches substitution)

# Under some defences against Spectre, a CPU predicts no indirect jump. Comparisons then dispatch the
# evaluator's instructions so much sooner that a formula takes two thirds of the time.
direct_jumps := $(if $(offload),,-fno-jump-tables)

# With types to go by, the compiler would hold all of a codec's task in a GPU's registers.
few_registers := $(if $(filter cpu emulated,$(TARGET)),,-Xarch_device -fno-strict-aliasing)

# The same objects serve the codec's shared library.
shareable := $(if $(offload),,-fPIC -fno-semantic-interposition)

compile := $(CC) -std=c17 -D_GNU_SOURCE -fno-math-errno $(shareable) $(code) $(tuning) $(device_debug) $(late_openmp_opt) $(warnings) \
           -Imodules -Imodules/lib -DVECTOR_BYTES=$(vector_bytes) -DKERNDECK_TARGET=\"$(TARGET)\" $(if $(offload),-DOFFLOAD_BUILD=1) \
           $(patsubst -I%,-isystem %,$(MPI_CFLAGS) $(HDF5_CFLAGS) $(BLAS_CFLAGS) $(LZF_CFLAGS)) \
           $(if $(ARCHIVE_LIBS),-DHAS_LIBARCHIVE=1) $(if $(LZF_LIBS),-DHAS_LIBLZF=1) $(strip $(runtime_headers) $(CPPFLAGS))

# A small chunk's rows are shorter than four vectors, and would be left to the scalar end of such a loop.
short_rows := -mllvm -force-vector-interleave=1
plugin_compile := $(CC) -std=c17 -D_GNU_SOURCE -fno-math-errno -fopenmp-simd -fPIC -fvisibility=hidden \
                  -ffunction-sections $(short_rows) $(CFLAGS) $(filter-out -Xarch_host,$(tuning)) $(warnings) -Imodules/lib \
                  -Imodules/lib/filter/no_runtime -DVECTOR_BYTES=$(if $(has_avx512),64,32) -DKERNDECK_TARGET=\"cpu\" $(CPPFLAGS)
link := LIBRARY_PATH=$(LLVM_LIBDIR):$$LIBRARY_PATH $(CC) $(code) -Wl,-rpath,$(LLVM_LIBDIR) $(LDFLAGS)
# For objects whose device code has been linked already.
host_link := $(CC) -fopenmp $(CFLAGS) $(sanitizers) -Wl,-rpath,$(LLVM_LIBDIR) $(LDFLAGS)
# LLVM's OpenMP runtime comes first, so that OpenBLAS's threads are its threads and not libgomp's.
libraries := -L$(LLVM_LIBDIR) -lomp $(HDF5_LIBS) $(MPI_LIBS) $(BLAS_LIBS) $(OTHER_LIBS) $(ARCHIVE_LIBS) $(LZF_LIBS) -lm \
             $(if $(offload),$(or $(own_offload_runtime),-lomptarget) -Xlinker --wrap=__tgt_target_kernel)

check_card = $(if $(or $(filter cpu emulated,$(TARGET)),$(call can_compile_for,$(TARGET))),,\
    $(error $(call too_new,$(TARGET))))
check_toolchain = $(if $(shell command -v $(firstword $(CC))),$(check_card)$(check_cuda),\
    $(error $(CC) is missing: run scripts/setup, or set CC))

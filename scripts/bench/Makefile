# The peers' drivers. They are the benchmark's dependencies, not the product's.

OUT ?= ../../build/bench
flags := -std=c17 -O2 -Wall -Wextra

all: $(OUT)/petsc_cg

$(OUT)/petsc_cg: petsc_cg.c
	@mkdir -p $(@D)
	mpicc $(flags) $< $$(pkg-config --cflags --libs PETSc) -o $@

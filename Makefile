# make [TARGET=cpu|emulated|sm_80|sm_90|gfx90a] builds build/TARGET/kerndeck.
# scripts/README.md describes every goal and variable.

include scripts/make/toolchain.mk

BUILD ?= build/$(TARGET)$(if $(SANITIZE),-sanitized)
PYTHON ?= /usr/bin/python3

module_objects := $(patsubst %.c,$(BUILD)/%.o,$(wildcard modules/*/*.c))
app_objects := $(patsubst %.c,$(BUILD)/%.o,$(wildcard app/*.c))
unit_objects := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

.PHONY: all unit example test test-sanitized lint bench cpu emulated sm_80 sm_90 gfx90a flags clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/kerndeck
unit: $(BUILD)/unit-tests

cpu emulated sm_80 sm_90 gfx90a:
	@$(MAKE) --no-print-directory TARGET=$@

$(BUILD)/kerndeck: $(app_objects) $(module_objects)
	@echo "link $@"
	@$(link) $^ $(libraries) -o $@

$(BUILD)/unit-tests: $(unit_objects) $(module_objects)
	@echo "link $@"
	@$(link) $^ $(libraries) $(CMOCKA_LIBS) -o $@

$(BUILD)/%.o: %.c $(BUILD)/commands
	@echo "compile $< for $(TARGET)"
	@mkdir -p $(@D)
	@$(compile) -MMD -MP -c $< -o $@

# Rewritten only when the commands change, so that new flags rebuild everything.
$(BUILD)/commands: FORCE
	$(check_toolchain)
	@mkdir -p $(@D)
	@echo '$(compile) $(link) $(libraries)' | cmp -s - $@ || echo '$(compile) $(link) $(libraries)' >$@

# These goals install what they need first, so each starts a fresh make that then finds it.
jobs := $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
again := $(MAKE) --no-print-directory $(jobs)
pytest := $(PYTHON) -B -m pytest -c .pytest.ini -n auto --maxprocesses 8 tests/system $(PYTEST_FLAGS)

example:
	@scripts/setup build
	+@$(again)
	$(BUILD)/kerndeck run inputs/heat.yaml

test:
	@scripts/setup build test
	+@$(again) TARGET=cpu all unit
	+@$(again) TARGET=emulated all unit
	@$(pytest)

test-sanitized:
	@scripts/setup build test lint
	+@$(again) TARGET=cpu SANITIZE=1 CFLAGS='-O1 -g' all unit
	@KERNDECK_SANITIZED=1 $(pytest)

lint:
	@scripts/setup build test lint bench
	@scripts/lint

bench:
	@scripts/setup build bench peers
	+@$(again) TARGET=cpu
	+@$(again) -C scripts/bench OUT=$(CURDIR)/build/bench
	@$(PYTHON) scripts/bench/bench.py $(MODULE:%=--module %) $(FIELDS:%=--field %) $(MATRICES)

# The compiler and its flags, for the scripts that analyse the sources.
flags:
	@echo '$(compile)'

clean:
	rm -rf build

-include $(patsubst %.o,%.d,$(module_objects) $(app_objects) $(unit_objects))

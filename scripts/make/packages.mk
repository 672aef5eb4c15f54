# install, uninstall, dist and bundle.

PREFIX ?= /usr/local
PLUGIN_DIR ?= $(PREFIX)/lib/kerndeck/plugins
version := $(shell sed -n 's/.*KERNDECK_VERSION "\(.*\)"/\1/p' app/version.h)
shared := $(DESTDIR)$(PREFIX)/share/kerndeck
manual := $(filter-out build/%,README.md $(wildcard */*.md */*/*.md modules/lib/*/*.md scripts/*/*.png))
examples := $(wildcard inputs/*.yaml inputs/data/*) scripts/job.slurm

.PHONY: install uninstall dist bundle

install: $(BUILD)/kerndeck $(plugin)
	install -D $< "$(DESTDIR)$(PREFIX)/bin/kerndeck"
	install -D $(plugin) "$(DESTDIR)$(PLUGIN_DIR)/$(notdir $(plugin))"
	@for file in $(manual) $(examples); do install -D -m 644 $$file "$(shared)/$$file" || exit; done
	@echo "the manual and the example decks are in $(shared)"
	@echo "other programs open archives with HDF5_PLUGIN_PATH=$(PLUGIN_DIR)"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/kerndeck" "$(DESTDIR)$(PLUGIN_DIR)/$(notdir $(plugin))"
	@for file in $(manual) $(examples); do rm -f "$(shared)/$$file"; done
	@for folder in "$(shared)" "$(DESTDIR)$(PREFIX)/lib/kerndeck"; do \
	    if [ -d "$$folder" ]; then find "$$folder" -type d -empty -delete; fi; done

dist:
	@mkdir -p build
	git archive --prefix=kerndeck-$(version)/ --output=build/kerndeck-$(version).tar.gz HEAD

bundle:
	@scripts/setup build bundle $(if $(filter sm_%,$(TARGET)),$(if $(wildcard $(CUDA_PATH)/bin/ptxas),,cuda))
	+@$(again) TARGET=$(TARGET) ARCH=x86-64-v3 CFLAGS=-O3 BUILD=build/$(TARGET)-bundle
	@scripts/make/bundle build/$(TARGET)-bundle/kerndeck build/kerndeck-$(version)-$(TARGET) \
	    $(manual) $(examples)

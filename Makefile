# Builds everything into $(BUILD), which is laid out like an installed tree and usable in place.
# A program is a folder in bin/; its build.mk names the libraries that it links beyond libjq.

VERSION := 0.2.0
PREFIX ?= /usr/local
# sh and zsh leave the ~ of PREFIX=~/x alone, and a directory of that name is a trap to remove.
override PREFIX := $(if $(filter ~ ~/%,$(PREFIX)),$(patsubst ~%,$(HOME)%,$(PREFIX)),$(PREFIX))
BUILD ?= build
PKG_CONFIG ?= pkg-config
# A build for another architecture runs some of its own programs. Set EMULATOR=qemu-aarch64, for
# example, and QEMU_LD_PREFIX to the root that has their libraries; scripts/test-arm64 does so.
EMULATOR ?=

# WERROR=1 makes warnings fatal. SANITIZE=address,undefined builds for the sanitizers; use another
# BUILD for it.
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wvla -Wstrict-prototypes -Wmissing-prototypes \
	-Wimplicit-fallthrough -Wno-missing-field-initializers $(if $(WERROR),-Werror)
HARDENING := -fPIE -fno-plt -fstack-protector-strong -fstack-clash-protection \
	$(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3) \
	$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-fcf-protection)
sanitize = $(if $(1),-fsanitize=$(1) -fno-sanitize-recover=all -fno-omit-frame-pointer)
RTS_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DRTS_VERSION='"$(VERSION)"' \
	-iquote libcommon
COMPILE = $(CC) $(RTS_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(HARDENING) -ffunction-sections \
	-fdata-sections $(CFLAGS)
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(LDFLAGS)
COMMON_LIBS := -ljq -lmd

OBJ := $(BUILD)/obj
LIBEXEC := $(BUILD)/libexec/rts
SHARE := $(BUILD)/share/rts
LIBCOMMON := $(OBJ)/libcommon.a
objects = $(patsubst %.c,$(OBJ)/%.o,$(1))
libs = $(shell $(PKG_CONFIG) --libs $(1))

.PHONY: all everything install uninstall deb dist clean test lint format
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
all: everything

# What `all` builds, and what `install` copies from $(BUILD). Each build.mk may add to it.
PRODUCTS := $(patsubst bin/%/main.c,$(BUILD)/bin/%,$(wildcard bin/*/main.c))
include $(wildcard libcommon/*/build.mk bin/*/build.mk worker/*/build.mk share/build.mk \
	share/*/build.mk tests/*/build.mk)
everything: $(PRODUCTS) $(OBJ)/exchange

$(OBJ)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE) $(call sanitize,$(SANITIZE)) $(EXTRA_CFLAGS) -MMD -MP -c -o $@ $<

$(LIBCOMMON): $(call objects,$(wildcard libcommon/*/*.c)) $(GENERATED_OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/bin/%: $$(call objects,$$(wildcard bin/$$*/*.c)) $$(OBJECTS_$$*) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) $(call sanitize,$(SANITIZE)) -o $@ $^ $(LIBS_$*) $(COMMON_LIBS) $(LDLIBS)

INSTALLED = $(patsubst $(BUILD)/%,%,$(PRODUCTS))
install: all $(OBJ)/exchange
	@EXCHANGE="$(EMULATOR) $(OBJ)/exchange" scripts/install-tree $(BUILD) "$(DESTDIR)$(PREFIX)" $(INSTALLED)
	@echo "Installed in $(DESTDIR)$(PREFIX)"

$(OBJ)/exchange: scripts/lib/exchange.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $<

uninstall:
	for item in $(INSTALLED); do \
		target="$(DESTDIR)$(PREFIX)/$$item"; rm -rf "$$target" "$${target%/*}"/.rts-install.*; \
	done

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) -s install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb >/dev/null
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)
	rm -rf $(BUILD)/deb

# The source, as committed.
dist:
	@[ -e .git ] || { echo "make dist needs a git checkout" >&2; exit 2; }
	@mkdir -p $(BUILD)
	git archive --prefix=rts-$(VERSION)/ -o $(BUILD)/rts-$(VERSION).tar.gz HEAD
	@echo $(BUILD)/rts-$(VERSION).tar.gz

test:
	scripts/test

lint:
	scripts/lint

format:
	scripts/lint --fix

clean:
	rm -rf $(BUILD)

# For scripts: `make -s print-NAME`.
print-%:
	@: $(info $($*))

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)

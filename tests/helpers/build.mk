# Programs that only the tests run, one for each C file here. They are not installed.

TEST_BIN ?= $(BUILD)/test-bin
TEST_PROGRAMS += $(patsubst tests/helpers/%.c,$(OBJ)/test-bin/%,$(wildcard tests/helpers/*.c))

$(OBJ)/test-bin/%: $(OBJ)/tests/helpers/%.o $$(OBJECTS_$$*) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) $(call sanitize,$(SANITIZE)) -o $@ $^ $(LIBS_$*) $(COMMON_LIBS) $(LDLIBS)

OBJECTS_bare-worker = $(call objects,$(filter-out %/main.c,$(WORKER_SOURCES)))
LIBS_bare-worker = $(WORKER_LIBS)

.PHONY: test-programs
test-programs: $$(TEST_PROGRAMS)
	mkdir -p $(TEST_BIN)
	cp -R $^ $(TEST_BIN)

# Programs that press on a sandbox from inside. They are static, so that one file is a whole root.

TEST_PROGRAMS += $(patsubst tests/limits/%.c,$(OBJ)/limits/%,$(wildcard tests/limits/*.c))

$(OBJ)/limits/%: tests/limits/%.c
	@mkdir -p $(@D)
	$(COMPILE) -static -pthread -o $@ $<

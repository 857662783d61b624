ifdef SANITIZE
OBJECTS_rts-fs += $(OBJ)/tests/fs/leak_check.o
$(BUILD)/bin/rts-fs: private LDFLAGS += -Wl,--wrap=confine_files
endif

# For OBJECTS_<program> of each program that holds a key.
WIPING_ALLOCATOR := $(call objects,libcommon/secret/allocator/allocator.c)

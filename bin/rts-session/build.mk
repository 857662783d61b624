LIBS_rts-session = $(call libs,libutf8proc) -lresolv

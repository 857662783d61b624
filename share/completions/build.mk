# The rts script, and the completions, which ask it.

COMPLETED := rts $(patsubst bin/%/main.c,%,$(wildcard bin/*/main.c))
BASH_COMPLETIONS := $(addprefix $(BUILD)/share/bash-completion/completions/,$(COMPLETED))
ZSH_COMPLETION := $(BUILD)/share/zsh/site-functions/_rts

PRODUCTS += $(BUILD)/bin/rts $(patsubst %,$(SHARE)/%,$(wildcard scripts/lib/rts/*))
PRODUCTS += $(BASH_COMPLETIONS) $(ZSH_COMPLETION)

$(BUILD)/bin/rts: scripts/rts
	$(copy)

# The folder bin changes when a program is added. bash-completion looks for a file of each name.
name_programs = @mkdir -p $(@D) && sed 's/@PROGRAMS@/$(COMPLETED)/' $< >$@
$(BASH_COMPLETIONS): share/completions/rts.bash bin
	$(name_programs)
$(ZSH_COMPLETION): share/completions/_rts bin
	$(name_programs)

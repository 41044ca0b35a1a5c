CC ?= clang -std=c11
CFLAGS := -O2 \
  -Wall # warn
include more.mk
ifneq ($(strip $(DEBUG)),)
CFLAGS += -g
else ifeq "$(shell uname -s)" "Linux"
CFLAGS = $(CFLAGS) ${MORE}
endif
EXE = app
all: $(EXE)
.PHONY: all

# The same as `cmake -B build && cmake --build build`.
build/passes/libnatural-yield-c.so: natural_yield.c
	mkdir -p $(@D)
	$(CC) -O2 -shared -fPIC -I"$$(sasswrap env include)" $(CFLAGS) $< -o $@

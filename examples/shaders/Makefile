GLSLC = glslc

all: before.spv after.spv

before.spv: scene.frag
	$(GLSLC) $< -o $@

after.spv: scene.frag
	sasswrap $(GLSLC) -MD $< -o $@

.PHONY: all clean
clean:
	rm -f before.spv after.spv after.spv.d

-include after.spv.d

# Pattern rules for CUDA, HIP and shaders, for GNU Make: include $(shell sasswrap env mk)
# They track headers, and rebuild when the config or a plugin appears, changes or goes.

ifndef SASSWRAP_STAMP

sasswrap_goal := $(.DEFAULT_GOAL)
sasswrap_installed := $(abspath $(wildcard $(dir $(lastword $(MAKEFILE_LIST)))../../../../../bin/sasswrap))

SASSWRAP ?= $(or $(sasswrap_installed),sasswrap)
# If set, BUILD_DIR/x.o is made from x.cu, and so on.
SASSWRAP_BUILD_DIR ?=
# Where the depfiles and the stamp are kept.
SASSWRAP_STATE ?= $(SASSWRAP_BUILD_DIR:%=%/).sasswrap

sasswrap_option := $(if $(SASSWRAP_CONFIG),'--sasswrap-config=$(SASSWRAP_CONFIG)')

# Turn the variable $(1) into the wrapper of the tool $(2). A compiler that it named becomes the real one.
define sasswrap_wrap
sasswrap_words := $$(filter-out ccache sccache %/ccache %/sccache,$$($(1)))
sasswrap_program := $$(filter-out $(2),$$(firstword $$(sasswrap_words)))
ifeq ($$(findstring sasswrap-,$$(notdir $$(sasswrap_program))),)
ifneq ($$(sasswrap_program),)
export SASSWRAP_$(1) := $$(sasswrap_program)
endif
endif
override $(1) := $$(strip $$(SASSWRAP)-$(2) $$(sasswrap_option) $$(wordlist 2,$$(words $$(sasswrap_words)),$$(sasswrap_words)))
endef
$(eval $(call sasswrap_wrap,NVCC,nvcc))
$(eval $(call sasswrap_wrap,HIPCC,hipcc))
$(eval $(call sasswrap_wrap,GLSLC,glslc))
$(eval $(call sasswrap_wrap,GLSLANG,glslang))
$(eval $(call sasswrap_wrap,SLANGC,slangc))
$(eval $(call sasswrap_wrap,DXC,dxc))

# A prerequisite for rules of your own. With a broken config its name is new too, so the compile runs and says why.
# Before version 4.4, make does not give $(shell) the variables from its command line.
SASSWRAP_STAMP := $(SASSWRAP_STATE)/passes-$(or $(shell SASSWRAP_SKIP='$(SASSWRAP_SKIP)' \
  SASSWRAP_DISABLE='$(SASSWRAP_DISABLE)' SASSWRAP_TRUST='$(SASSWRAP_TRUST)' \
  $(SASSWRAP) env digest $(sasswrap_option) 2>/dev/null),unknown)

$(SASSWRAP_STAMP):
	@mkdir -p $(@D) && rm -f $(@D)/passes-* && touch $@

sasswrap_depfile = $(SASSWRAP_STATE)/$(subst /,+,$@).d
sasswrap_depends = -MD -MF $(sasswrap_depfile)

# A rule for $(1) from $(2) with the command in the variable $(3). Each header also becomes a target, so that
# make survives its deletion: not every compiler has -MP.
define sasswrap_rule
$(SASSWRAP_BUILD_DIR:%=%/)$(1): $(2) $(SASSWRAP_STAMP)
	@mkdir -p $$(@D)
	$$($(3))
	@sed -e 's/^[^:]*: *//' -e 's/ *\\$$$$//' -e '/^ *$$$$/d' -e 's/$$$$/:/' $$(sasswrap_depfile) > $$(sasswrap_depfile)t
endef

sasswrap_nvcc = $(NVCC) $(CPPFLAGS) $(NVCCFLAGS) $(sasswrap_depends)
sasswrap_hipcc = $(HIPCC) $(CPPFLAGS) $(HIPFLAGS) $(sasswrap_depends)
sasswrap_cuda_object = $(sasswrap_nvcc) -c $< -o $@
sasswrap_cuda_image = $(sasswrap_nvcc) -$(subst .,,$(suffix $@)) $< -o $@
sasswrap_hip_object = $(sasswrap_hipcc) -c $< -o $@
sasswrap_glsl = $(GLSLC) $(GLSLCFLAGS) $(sasswrap_depends) $< -o $@
sasswrap_slang = $(SLANGC) $< -target spirv $(SLANGCFLAGS) -depfile $(sasswrap_depfile) -o $@

$(eval $(call sasswrap_rule,%.o,%.cu,sasswrap_cuda_object))
$(eval $(call sasswrap_rule,%.o,%.hip,sasswrap_hip_object))
$(foreach kind,cubin fatbin ptx,$(eval $(call sasswrap_rule,%.$(kind),%.cu,sasswrap_cuda_image)))
$(foreach stage,vert frag comp geom tesc tese mesh task rgen rint rahit rchit rmiss rcall glsl,\
  $(eval $(call sasswrap_rule,%.$(stage).spv,%.$(stage),sasswrap_glsl)))
$(eval $(call sasswrap_rule,%.slang.spv,%.slang,sasswrap_slang))

-include $(wildcard $(SASSWRAP_STATE)/*.d $(SASSWRAP_STATE)/*.dt)

.DEFAULT_GOAL := $(sasswrap_goal)

endif

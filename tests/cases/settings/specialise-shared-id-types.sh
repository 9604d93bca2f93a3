# An int and a float constant share SpecId 0 (valid SPIR-V), and the config gives one value: values = { 0 = 1 }.
# Right: it builds, or the message says that the two constants differ in type.
set +e
printf '#version 450\nlayout(constant_id=0) const int a=3; layout(constant_id=77) const float b=2.0; layout(location=0) out vec4 o;\nvoid main(){o=vec4(a,b,0,0);}\n' > a.frag
glslc -S a.frag -o - | sed 's/SpecId 77/SpecId 0/' | spirv-as --target-env vulkan1.0 - -o a.spv && spirv-val a.spv || exit 99
printf '[[pass]]\nname="specialise"\nvalues={0=1}\nmode="apply"\n' > sasswrap.toml
sasswrap apply a.spv -o b.spv 2>said || grep type said

"""Running SPIR-V on Mesa's software Vulkan driver: `compute` and `render`."""

import os
import struct
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import vulkan as vk

from support.shadergen import compile_glsl
from support.toolkits import need

STRIPS = 8
TEXTURES = 16
VERTEX = f"""#version 450
layout(location = 0) flat out int k;
layout(location = 1) out vec2 uv;
void main() {{
    k = gl_InstanceIndex;
    uv = vec2(gl_VertexIndex & 1, float((gl_VertexIndex >> 1) + k) / {STRIPS}.0);
    gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
}}"""
ALL, FORMAT, GENERAL = vk.VK_SHADER_STAGE_ALL, vk.VK_FORMAT_R32G32B32A32_SFLOAT, vk.VK_IMAGE_LAYOUT_GENERAL
COLOUR = vk.VK_IMAGE_ASPECT_COLOR_BIT


def compute(code, buffers, constants=None, push=b"", groups=1):
    """Run a compute shader. `buffers` has the bytes of each storage buffer by binding, and so has the result.

    `constants` is the driver's own specialization: a bool, int or float for each id.
    """
    with Run(buffers, push, constants) as run:
        info = vk.VkComputePipelineCreateInfo(stage=run.stage(code, vk.VK_SHADER_STAGE_COMPUTE_BIT), layout=run.layout)
        run.bind(vk.VK_PIPELINE_BIND_POINT_COMPUTE, vk.vkCreateComputePipelines(run.device, None, 1, [info], None)[0])
        vk.vkCmdDispatch(run.commands, groups, 1, 1)
        run.submit()
        return {binding: bytes(memory) for binding, memory in run.mapped.items()}


def render(code, size=16, buffers=None, constants=None, push=b"", textures=None):
    """Run a fragment shader over a square. The result has four floats for each pixel.

    It may read `flat int k` at location 0, which numbers eight strips, and `vec2 uv` at location 1.
    `textures` is the binding of an array of 16 samplers, each of another colour.
    """
    with Run(buffers or {}, push, constants, textures) as run:
        return run.draw(code, size)


@cache
def _vertex_code():
    return compile_glsl(VERTEX, "vert")


@cache
def _device():
    manifests = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    driver = str(need(manifests[0] if manifests else Path("lvp_icd.json")))
    os.environ.update(
        VK_ICD_FILENAMES=driver, VK_DRIVER_FILES=driver, LP_NUM_THREADS="1", MESA_SHADER_CACHE_DISABLE="1"
    )
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])
    features = vk.vkGetPhysicalDeviceFeatures(physical)
    return vk.vkCreateDevice(
        physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue], pEnabledFeatures=features), None
    )


class Run(ExitStack):
    """The objects of one run. The binding frees nested structs too early, so `new` keeps each alive."""

    def __init__(self, buffers, push, constants, textures=None):
        super().__init__()
        self.device, self.kept, self.push, self.constants = _device(), [], push, constants or {}
        info = self.new("CommandBufferAllocateInfo", commandPool=self.create("CommandPool"), commandBufferCount=1)
        self.commands = vk.vkAllocateCommandBuffers(self.device, info)[0]
        vk.vkBeginCommandBuffer(self.commands, self.new("CommandBufferBeginInfo"))
        self.mapped, contents = {}, {}
        for binding, data in buffers.items():
            buffer, self.mapped[binding] = self.buffer(data)
            infos = [self.new("DescriptorBufferInfo", buffer=buffer, range=len(data))]
            contents[binding] = (vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, "pBufferInfo", infos)
        if textures is not None:
            infos = [self.texture(number) for number in range(TEXTURES)]
            contents[textures] = (vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, "pImageInfo", infos)
        self.describe(contents)

    def new(self, name, **fields):
        made = getattr(vk, f"Vk{name}")(**fields)
        self.kept.append((made, fields))
        return made

    def create(self, name, **fields):
        made = getattr(vk, f"vkCreate{name}")(self.device, self.new(f"{name}CreateInfo", **fields), None)
        self.callback(getattr(vk, f"vkDestroy{name}"), self.device, made, None)
        return made

    def memory(self, name, owner):
        size = getattr(vk, f"vkGet{name}MemoryRequirements")(self.device, owner).size
        memory = vk.vkAllocateMemory(self.device, self.new("MemoryAllocateInfo", allocationSize=size), None)
        self.callback(vk.vkFreeMemory, self.device, memory, None)
        getattr(vk, f"vkBind{name}Memory")(self.device, owner, memory, 0)
        return memory

    def buffer(self, data):
        usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        buffer = self.create("Buffer", size=len(data), usage=usage)
        mapped = vk.vkMapMemory(self.device, self.memory("Buffer", buffer), 0, len(data), 0)
        mapped[: len(data)] = data
        return buffer, mapped

    def image(self, size, colour):
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        usage |= vk.VK_IMAGE_USAGE_SAMPLED_BIT | vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
        shape = {"extent": [size, size, 1], "mipLevels": 1, "arrayLayers": 1, "samples": 1}
        image = self.create("Image", imageType=vk.VK_IMAGE_TYPE_2D, format=FORMAT, usage=usage, **shape)
        self.memory("Image", image)
        whole = self.new("ImageSubresourceRange", aspectMask=COLOUR, levelCount=1, layerCount=1)
        self.barrier(self.new("ImageMemoryBarrier", newLayout=GENERAL, image=image, subresourceRange=whole))
        vk.vkCmdClearColorImage(self.commands, image, GENERAL, self.new("ClearColorValue", float32=colour), 1, [whole])
        self.barrier()
        view = {"viewType": vk.VK_IMAGE_VIEW_TYPE_2D, "format": FORMAT, "subresourceRange": whole}
        return image, self.create("ImageView", image=image, **view)

    def texture(self, number):
        view = self.image(1, [number, 1.0, 0.5, 1.0])[1]
        return self.new("DescriptorImageInfo", sampler=self.create("Sampler"), imageView=view, imageLayout=GENERAL)

    def barrier(self, *images):
        stages, access = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.VK_ACCESS_MEMORY_WRITE_BIT
        memory = self.new("MemoryBarrier", srcAccessMask=access, dstAccessMask=access | vk.VK_ACCESS_MEMORY_READ_BIT)
        vk.vkCmdPipelineBarrier(self.commands, stages, stages, 0, 1, [memory], 0, None, len(images), images or None)

    def describe(self, contents):
        slots = {
            binding: {"descriptorType": kind, "descriptorCount": len(infos)}
            for binding, (kind, _, infos) in contents.items()
        }
        bindings = [self.new("DescriptorSetLayoutBinding", binding=n, stageFlags=ALL, **slots[n]) for n in slots]
        layout = self.create("DescriptorSetLayout", pBindings=bindings or None)
        ranges = [self.new("PushConstantRange", stageFlags=ALL, size=128)]
        self.layout = self.create("PipelineLayout", pSetLayouts=[layout], pPushConstantRanges=ranges)
        kinds = (vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
        sizes = [self.new("DescriptorPoolSize", type=kind, descriptorCount=TEXTURES) for kind in kinds]
        pool = self.create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        info = self.new("DescriptorSetAllocateInfo", descriptorPool=pool, pSetLayouts=[layout])
        self.set = vk.vkAllocateDescriptorSets(self.device, info)[0]
        for binding, (_, field, infos) in contents.items():
            write = self.new(
                "WriteDescriptorSet", dstSet=self.set, dstBinding=binding, **slots[binding], **{field: infos}
            )
            vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)

    def stage(self, code, stage):
        module, special = self.create("ShaderModule", codeSize=len(code), pCode=code), None
        if self.constants:
            values = self.constants.values()
            data = b"".join(struct.pack("f" if isinstance(v, float) else "i" if v < 0 else "I", v) for v in values)
            entries = [
                self.new("SpecializationMapEntry", constantID=number, offset=4 * at, size=4)
                for at, number in enumerate(self.constants)
            ]
            special = self.new(
                "SpecializationInfo", pMapEntries=entries, dataSize=len(data), pData=vk.ffi.from_buffer(data)
            )
        return self.new(
            "PipelineShaderStageCreateInfo", stage=stage, module=module, pName="main", pSpecializationInfo=special
        )

    def bind(self, point, pipeline):
        self.callback(vk.vkDestroyPipeline, self.device, pipeline, None)
        vk.vkCmdBindPipeline(self.commands, point, pipeline)
        vk.vkCmdBindDescriptorSets(self.commands, point, self.layout, 0, 1, [self.set], 0, None)
        vk.vkCmdPushConstants(self.commands, self.layout, ALL, 0, 128, vk.ffi.from_buffer(self.push.ljust(128, b"\0")))

    def submit(self):
        vk.vkEndCommandBuffer(self.commands)
        queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        vk.vkQueueSubmit(queue, 1, [self.new("SubmitInfo", pCommandBuffers=[self.commands])], None)
        vk.vkQueueWaitIdle(queue)

    def draw(self, code, size):
        image, view = self.image(size, [0.0] * 4)
        target = self.new("AttachmentDescription", format=FORMAT, samples=1, initialLayout=GENERAL, finalLayout=GENERAL)
        subpass = self.new("SubpassDescription", pColorAttachments=[self.new("AttachmentReference", layout=GENERAL)])
        render_pass = self.create("RenderPass", pAttachments=[target], pSubpasses=[subpass])
        frame = self.create(
            "Framebuffer", renderPass=render_pass, pAttachments=[view], width=size, height=size, layers=1
        )
        area = self.new("Rect2D", extent=[size, size])
        begin = self.new("RenderPassBeginInfo", renderPass=render_pass, framebuffer=frame, renderArea=area)
        vk.vkCmdBeginRenderPass(self.commands, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
        self.bind(vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self.graphics_pipeline(code, render_pass, area))
        vk.vkCmdDraw(self.commands, 4, STRIPS, 0, 0)
        vk.vkCmdEndRenderPass(self.commands)
        self.barrier()
        buffer, pixels = self.buffer(bytes(16 * size * size))
        layer = self.new("ImageSubresourceLayers", aspectMask=COLOUR, layerCount=1)
        region = self.new("BufferImageCopy", imageSubresource=layer, imageExtent=[size, size, 1])
        vk.vkCmdCopyImageToBuffer(self.commands, image, GENERAL, buffer, 1, [region])
        self.submit()
        return bytes(pixels)

    def graphics_pipeline(self, code, render_pass, area):
        viewport = self.new("Viewport", width=area.extent.width, height=area.extent.height, maxDepth=1.0)
        states = {
            "VertexInput": {},
            "InputAssembly": {"topology": vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP},
            "Viewport": {"pViewports": [viewport], "pScissors": [area]},
            "Rasterization": {"lineWidth": 1.0},
            "Multisample": {"rasterizationSamples": 1},
            "ColorBlend": {"pAttachments": [self.new("PipelineColorBlendAttachmentState", colorWriteMask=15)]},
        }
        fields = {
            f"p{name}State": self.new(f"Pipeline{name}StateCreateInfo", **state) for name, state in states.items()
        }
        stages = [
            self.stage(_vertex_code(), vk.VK_SHADER_STAGE_VERTEX_BIT),
            self.stage(code, vk.VK_SHADER_STAGE_FRAGMENT_BIT),
        ]
        info = self.new(
            "GraphicsPipelineCreateInfo", pStages=stages, layout=self.layout, renderPass=render_pass, **fields
        )
        return vk.vkCreateGraphicsPipelines(self.device, None, 1, [info], None)[0]

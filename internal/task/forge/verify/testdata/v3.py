from comfy_api.latest import ComfyExtension, io


class DarkenByFactor(io.ComfyNode):
    @classmethod
    def define_schema(cls):
        return io.Schema(
            node_id="DarkenByFactor",
            inputs=[io.Image.Input("image"), io.Float.Input("factor", default=0.25, min=0.0, max=1.0)],
            outputs=[io.Image.Output()],
        )

    @classmethod
    def execute(cls, image, factor):
        return io.NodeOutput(image * factor)


class Extension(ComfyExtension):
    async def get_node_list(self):
        return [DarkenByFactor]


async def comfy_entrypoint():
    return Extension()

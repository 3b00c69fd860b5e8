"""A compile function as a user of llvmlite writes it, with llvmlite's lock on."""

from llvmlite import binding

binding.initialize_all_targets()
binding.initialize_all_asmprinters()


def compile_ptx(ir):
    target = binding.Target.from_triple("nvptx64-nvidia-cuda")
    with (
        binding.create_context() as context,
        target.create_target_machine("sm_70") as machine,
        binding.parse_assembly(ir.decode(), context) as module,
    ):
        return machine.emit_assembly(module)

; Mixes a base and a coat, which the scene chooses at run time: two indirect calls.
source_filename = "layered.shader"
target triple = "nvptx64-nvidia-cuda"

@tone_curve = external addrspace(4) constant [16 x float]

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define void @main(float* %pixels, float (float)* %base, float (float)* %coat) {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %pixel = getelementptr float, float* %pixels, i32 %index
  %light = load float, float* %pixel
  %below = call float %base(float %light)
  %above = call float %coat(float %below)
  %entry = getelementptr [16 x float], [16 x float] addrspace(4)* @tone_curve, i32 0, i32 4
  %weight = load float, float addrspace(4)* %entry
  %gloss = fmul float %above, %weight
  %colour = fadd float %below, %gloss
  store float %colour, float* %pixel
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (float*, float (float)*, float (float)*)* @main, !"kernel", i32 1}

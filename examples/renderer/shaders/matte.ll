; Looks each pixel's brightness up in the tone curve.
source_filename = "matte.shader"
target triple = "nvptx64-nvidia-cuda"

@tone_curve = external addrspace(4) constant [16 x float]

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define void @main(float* %pixels) {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %pixel = getelementptr float, float* %pixels, i32 %index
  %light = load float, float* %pixel
  %scaled = fmul float %light, 15.0
  %whole = fptoui float %scaled to i32
  %step = and i32 %whole, 15
  %entry = getelementptr [16 x float], [16 x float] addrspace(4)* @tone_curve, i32 0, i32 %step
  %toned = load float, float addrspace(4)* %entry
  store float %toned, float* %pixel
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (float*)* @main, !"kernel", i32 1}

; Two tones in squares of eight pixels. The optimiser folds both out of the tone curve.
source_filename = "checker.shader"
target triple = "nvptx64-nvidia-cuda"

@tone_curve = external addrspace(4) constant [16 x float]

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()

define internal float @tone(i32 %step) {
  %entry = getelementptr [16 x float], [16 x float] addrspace(4)* @tone_curve, i32 0, i32 %step
  %value = load float, float addrspace(4)* %entry
  ret float %value
}

define void @main(float* %pixels, i32 %width) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %mixed = xor i32 %x, %y
  %square = and i32 %mixed, 8
  %is_dark = icmp eq i32 %square, 0
  %dark = call float @tone(i32 2)
  %bright = call float @tone(i32 13)
  %colour = select i1 %is_dark, float %dark, float %bright
  %row = mul i32 %y, %width
  %index = add i32 %row, %x
  %pixel = getelementptr float, float* %pixels, i32 %index
  store float %colour, float* %pixel
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (float*, i32)* @main, !"kernel", i32 1}

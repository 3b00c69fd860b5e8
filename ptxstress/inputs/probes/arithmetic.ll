; Code that LLVM's process-wide options change: the precision of division and square roots, fused
; multiply-add, and the width of pointers into shared and constant memory.
target triple = "nvptx64-nvidia-cuda"

@bias = addrspace(4) global float 0.25, align 4
@visits = addrspace(1) global i32 0, align 4
@tile = internal addrspace(3) global [64 x float] undef, align 4

define void @arithmetic(float* %data, float %divisor) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr float, float* %data, i32 %tid
  %value = load float, float* %slot
  %quotient = fdiv float %value, %divisor
  %mine = getelementptr [64 x float], [64 x float] addrspace(3)* @tile, i32 0, i32 %tid
  store float %quotient, float addrspace(3)* %mine
  call void @llvm.nvvm.barrier0()

  %partner = xor i32 %tid, 1
  %theirs = getelementptr [64 x float], [64 x float] addrspace(3)* @tile, i32 0, i32 %partner
  %swapped = load float, float addrspace(3)* %theirs
  %root = call float @llvm.sqrt.f32(float %swapped)
  %offset = load float, float addrspace(4)* @bias
  %product = fmul float %root, %value
  %result = fadd float %product, %offset
  store float %result, float* %slot
  %earlier = atomicrmw add i32 addrspace(1)* @visits, i32 1 monotonic
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()
declare float @llvm.sqrt.f32(float)

!nvvm.annotations = !{!0}
!0 = !{void (float*, float)* @arithmetic, !"kernel", i32 1}

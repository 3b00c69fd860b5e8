; A kernel with launch bounds beside a helper with none. Annotations that leak from one compile to
; the next show as a changed .entry, .maxntid or .minnctapersm.
target triple = "nvptx64-nvidia-cuda"

define float @square(float %x) noinline {
  %squared = fmul float %x, %x
  ret float %squared
}

define void @launch_bounds(float* %data) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr float, float* %data, i32 %tid
  %value = load float, float* %slot
  %squared = call float @square(float %value)
  store float %squared, float* %slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0, !1, !2}
!0 = !{void (float*)* @launch_bounds, !"kernel", i32 1}
!1 = !{void (float*)* @launch_bounds, !"maxntidx", i32 192}
!2 = !{void (float*)* @launch_bounds, !"minctasm", i32 2}

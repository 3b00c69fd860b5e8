; Three kernels with different launch bounds, and a helper that they share.
target triple = "nvptx64-nvidia-cuda"

define void @fill(i32* %out, i32 %value) noinline {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr i32, i32* %out, i32 %tid
  store i32 %value, i32* %slot
  ret void
}

define void @at_most(i32* %out) {
  call void @fill(i32* %out, i32 1)
  ret void
}

define void @exactly(i32* %out) {
  call void @fill(i32* %out, i32 2)
  ret void
}

define void @few_registers(i32* %out) {
  call void @fill(i32* %out, i32 3)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0, !1, !2, !3, !4, !5, !6, !7, !8}
!0 = !{void (i32*)* @at_most, !"kernel", i32 1}
!1 = !{void (i32*)* @at_most, !"maxntidx", i32 128}
!2 = !{void (i32*)* @at_most, !"minctasm", i32 4}
!3 = !{void (i32*)* @exactly, !"kernel", i32 1}
!4 = !{void (i32*)* @exactly, !"reqntidx", i32 16}
!5 = !{void (i32*)* @exactly, !"reqntidy", i32 4}
!6 = !{void (i32*)* @exactly, !"reqntidz", i32 2}
!7 = !{void (i32*)* @few_registers, !"kernel", i32 1}
!8 = !{void (i32*)* @few_registers, !"maxnreg", i32 40}

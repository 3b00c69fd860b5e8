; Kernels with no launch bounds. One that inherits what was cached for a function of
; bounded-functions.ll comes out as a .func, or with a .maxntid.
target triple = "nvptx64-nvidia-cuda"

define void @f0(i32* %out) {
  store i32 0, i32* %out
  ret void
}

define void @f1(i32* %out) {
  store i32 1, i32* %out
  ret void
}

define void @f2(i32* %out) {
  store i32 2, i32* %out
  ret void
}

define void @f3(i32* %out) {
  store i32 3, i32* %out
  ret void
}

define void @f4(i32* %out) {
  store i32 4, i32* %out
  ret void
}

define void @f5(i32* %out) {
  store i32 5, i32* %out
  ret void
}

!nvvm.annotations = !{!0, !1, !2, !3, !4, !5}
!0 = !{void (i32*)* @f0, !"kernel", i32 1}
!1 = !{void (i32*)* @f1, !"kernel", i32 1}
!2 = !{void (i32*)* @f2, !"kernel", i32 1}
!3 = !{void (i32*)* @f3, !"kernel", i32 1}
!4 = !{void (i32*)* @f4, !"kernel", i32 1}
!5 = !{void (i32*)* @f5, !"kernel", i32 1}

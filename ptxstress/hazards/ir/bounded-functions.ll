; Device functions with launch bounds, to be optimised and dropped. plain-kernels.ll has the same
; shape, so that its functions tend to get the addresses that these had.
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
!0 = !{void (i32*)* @f0, !"maxntidx", i32 32}
!1 = !{void (i32*)* @f1, !"maxntidx", i32 64}
!2 = !{void (i32*)* @f2, !"maxntidx", i32 96}
!3 = !{void (i32*)* @f3, !"maxntidx", i32 128}
!4 = !{void (i32*)* @f4, !"maxntidx", i32 160}
!5 = !{void (i32*)* @f5, !"maxntidx", i32 192}

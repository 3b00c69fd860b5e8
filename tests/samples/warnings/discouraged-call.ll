; A call that draws a warning from the back end.
target triple = "nvptx64-nvidia-cuda"

define void @discouraged(ptr %p) noinline "dontcall-warn"="do not call this" {
  store volatile i32 1, ptr %p
  ret void
}

define ptx_kernel void @calls_it(ptr %p) {
  call void @discouraged(ptr %p), !srcloc !0
  ret void
}

!0 = !{i64 7}

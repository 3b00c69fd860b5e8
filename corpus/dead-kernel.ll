; Under default<O2> the unused internal kernel is deleted, and @helper is rebuilt without its unused
; argument. An LLVM that caches annotations by address then emits the helper as an .entry, with the
; dead kernel's launch bounds. That is wrong even with one thread, and the JIT rejects the call to it.
target triple = "nvptx64-nvidia-cuda"

; No parameters: an LLVM built with assertions aborts on an internal kernel that has any.
define internal void @dead() {
  ret void
}

define internal void @helper(i32* %slot, i32 %unused) noinline {
  store i32 7, i32* %slot
  ret void
}

define void @live(i32* %out, i32 %n) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %slot = getelementptr i32, i32* %out, i32 %tid
  call void @helper(i32* %slot, i32 %n)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0, !1, !2}
!0 = !{void ()* @dead, !"kernel", i32 1}
!1 = !{void ()* @dead, !"maxntidx", i32 96}
!2 = !{void (i32*, i32)* @live, !"kernel", i32 1}

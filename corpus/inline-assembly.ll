; Inline PTX with scopes, registers, a label and a .callprototype of its own, beside one that LLVM
; generates.
target triple = "nvptx64-nvidia-cuda"

define void @assembly(i32 (i32)* %callback, i32* %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  %halved = call i32 asm sideeffect "{\0A\09.reg .pred odd;\0A\09.reg .b32 bit;\0A\09mov.b32 $0, $1;\0A\09and.b32 bit, $0, 1;\0A\09setp.ne.u32 odd, bit, 0;\0A\09@odd bra DONE;\0A\09shr.u32 $0, $0, 1;\0ADONE:\0A\09}", "=r,r"(i32 %lane)
  %address = ptrtoint i32 (i32)* %callback to i64
  %first = call i32 asm sideeffect "{\0A\09.param .b32 argument;\0A\09.param .b32 result;\0A\09st.param.b32 [argument], $2;\0A\09unary: .callprototype (.param .b32 _) _ (.param .b32 _);\0A\09call (result), $1, (argument), unary;\0A\09ld.param.b32 $0, [result];\0A\09}", "=r,l,r"(i64 %address, i32 %halved)
  %second = call i32 %callback(i32 %first)
  %slot = getelementptr i32, i32* %out, i32 %tid
  store i32 %second, i32* %slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (i32 (i32)*, i32*)* @assembly, !"kernel", i32 1}

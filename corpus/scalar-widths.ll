; Integers from 1 to 128 bits across calls. The narrow ones are widened in .param space, and the
; widest travels as a byte array.
target triple = "nvptx64-nvidia-cuda"

define i128 @widen(i64 %high, i64 %low) noinline {
  %h = zext i64 %high to i128
  %l = zext i64 %low to i128
  %shifted = shl i128 %h, 64
  %joined = or i128 %shifted, %l
  %squared = mul i128 %joined, %joined
  ret i128 %squared
}

define signext i8 @pick(i1 zeroext %flag, i8 signext %a, i16 zeroext %b) noinline {
  %narrow = trunc i16 %b to i8
  %picked = select i1 %flag, i8 %a, i8 %narrow
  ret i8 %picked
}

define void @widths(i16 (i8, i64)* %hash, i1 ()* %coin, i64 %key, i64* %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %byte = trunc i32 %tid to i8
  %flag = call i1 %coin()
  %digest = call i16 %hash(i8 %byte, i64 %key)
  %picked = call signext i8 @pick(i1 zeroext %flag, i8 signext %byte, i16 zeroext %digest)
  %low = sext i8 %picked to i64
  %wide = call i128 @widen(i64 %key, i64 %low)
  %middle = lshr i128 %wide, 32
  %result = trunc i128 %middle to i64
  %slot = getelementptr i64, i64* %out, i32 %tid
  store i64 %result, i64* %slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (i16 (i8, i64)*, i1 ()*, i64, i64*)* @widths, !"kernel", i32 1}

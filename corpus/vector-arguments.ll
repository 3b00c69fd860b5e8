; Vectors in calls, loads and stores. Only the direct call returns one: LLVM 8 and 9 crash when an
; indirect call does.
target triple = "nvptx64-nvidia-cuda"

define <4 x i32> @premultiply(<4 x i32> %colour) noinline {
  %alpha = shufflevector <4 x i32> %colour, <4 x i32> undef, <4 x i32> <i32 3, i32 3, i32 3, i32 3>
  %scaled = mul <4 x i32> %colour, %alpha
  ret <4 x i32> %scaled
}

define void @composite(i32 (<2 x double>, <4 x i32>)* %sample,
                       void (<4 x i32>*, <4 x i32>, <4 x i32>)* %blend,
                       <2 x double> %origin, <4 x i32>* %image) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %texel = insertelement <4 x i32> zeroinitializer, i32 %tid, i32 0
  %slot = getelementptr <4 x i32>, <4 x i32>* %image, i32 %tid
  %under = load <4 x i32>, <4 x i32>* %slot, align 16
  %coverage = call i32 %sample(<2 x double> %origin, <4 x i32> %texel)
  %straight = insertelement <4 x i32> %under, i32 %coverage, i32 3
  %over = call <4 x i32> @premultiply(<4 x i32> %straight)
  store <4 x i32> %over, <4 x i32>* %slot, align 16
  call void %blend(<4 x i32>* %slot, <4 x i32> %over, <4 x i32> %under)
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (i32 (<2 x double>, <4 x i32>)*, void (<4 x i32>*, <4 x i32>, <4 x i32>)*,
             <2 x double>, <4 x i32>*)* @composite, !"kernel", i32 1}

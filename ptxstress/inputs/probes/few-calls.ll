; Two direct calls and two indirect ones: few enough to try a thread switch at every access to
; shared state.
target triple = "nvptx64-nvidia-cuda"

define float @scale(float %x, float %factor) noinline {
  %scaled = fmul float %x, %factor
  ret float %scaled
}

define void @few_calls(float (float, i32)* %filter, i32 (float)* %quantise, i32* %out, float %x) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %doubled = call float @scale(float %x, float 2.0)
  %filtered = call float %filter(float %doubled, i32 %tid)
  %halved = call float @scale(float %filtered, float 0.5)
  %level = call i32 %quantise(float %halved)
  %slot = getelementptr i32, i32* %out, i32 %tid
  store i32 %level, i32* %slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (float (float, i32)*, i32 (float)*, i32*, float)* @few_calls, !"kernel", i32 1}

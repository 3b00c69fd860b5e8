; Structures and arrays in calls. Each becomes a byte array in .param space, with its own size and
; alignment. Only the direct call returns one: LLVM 8 and 9 crash when an indirect call does.
target triple = "nvptx64-nvidia-cuda"

%Ray = type { [3 x float], [3 x float] }
%Hit = type { double, i32, i8 }

define %Hit @nearer(%Hit %a, %Hit %b) noinline {
  %a.depth = extractvalue %Hit %a, 0
  %b.depth = extractvalue %Hit %b, 0
  %first = fcmp olt double %a.depth, %b.depth
  %hit = select i1 %first, %Hit %a, %Hit %b
  ret %Hit %hit
}

define void @trace(double (%Ray, i32)* %intersect, float (%Ray, %Hit)* %shade, %Ray* %rays, %Hit* %hits,
                   float* %colours) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %ray.slot = getelementptr %Ray, %Ray* %rays, i32 %tid
  %ray = load %Ray, %Ray* %ray.slot
  %hit.slot = getelementptr %Hit, %Hit* %hits, i32 %tid
  %earlier = load %Hit, %Hit* %hit.slot
  %depth = call double %intersect(%Ray %ray, i32 3)
  %found = insertvalue %Hit { double 0.0, i32 3, i8 1 }, double %depth, 0
  %hit = call %Hit @nearer(%Hit %earlier, %Hit %found)
  store %Hit %hit, %Hit* %hit.slot
  %colour = call float %shade(%Ray %ray, %Hit %hit)
  %colour.slot = getelementptr float, float* %colours, i32 %tid
  store float %colour, float* %colour.slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (double (%Ray, i32)*, float (%Ray, %Hit)*, %Ray*, %Hit*, float*)* @trace,
       !"kernel", i32 1}

; Globals of each linkage, in global and constant memory, and tables that point at them. Each table
; follows what it points at, which keeps the order of declarations the same in every process.
target triple = "nvptx64-nvidia-cuda"

%Curve = type { i64, float addrspace(1)* }

@linear = addrspace(1) global [4 x float] [float 0.0, float 0.25, float 0.5, float 1.0], align 4
@steep = internal addrspace(1) global [2 x float] [float 0.125, float 8.0], align 4
@gain = weak addrspace(1) global double 1.5, align 8
@exposure = external addrspace(1) global float, align 4
@order = addrspace(4) constant [8 x i8] c"\00\01\01\00\01\00\00\01", align 1
@curves = addrspace(1) global [2 x %Curve] [
  %Curve { i64 3, float addrspace(1)* getelementptr ([4 x float], [4 x float] addrspace(1)* @linear, i64 0, i64 1) },
  %Curve { i64 2, float addrspace(1)* getelementptr ([2 x float], [2 x float] addrspace(1)* @steep, i64 0, i64 0) }
], align 8

define void @look_up(double* %out) {
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = and i32 %tid, 7
  %which.slot = getelementptr [8 x i8], [8 x i8] addrspace(4)* @order, i32 0, i32 %lane
  %which = load i8, i8 addrspace(4)* %which.slot
  %points.slot = getelementptr [2 x %Curve], [2 x %Curve] addrspace(1)* @curves, i32 0, i8 %which, i32 1
  %points = load float addrspace(1)*, float addrspace(1)* addrspace(1)* %points.slot
  %point = load float, float addrspace(1)* %points
  %stops = load float, float addrspace(1)* @exposure
  %exposed = fmul float %point, %stops
  %wide = fpext float %exposed to double
  %factor = load double, double addrspace(1)* @gain
  %result = fmul double %wide, %factor
  %slot = getelementptr double, double* %out, i32 %tid
  store double %result, double* %slot
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

!nvvm.annotations = !{!0}
!0 = !{void (double*)* @look_up, !"kernel", i32 1}

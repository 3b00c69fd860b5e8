; ModuleID = 'matrix-multiply.cu'
source_filename = "matrix-multiply.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

$_Z8multiplyIfEvPKT_S2_PS0_i = comdat any

$_Z8multiplyIdEvPKT_S2_PS0_i = comdat any

$_ZZ8multiplyIfEvPKT_S2_PS0_iE4left = comdat any

$_ZZ8multiplyIfEvPKT_S2_PS0_iE5right = comdat any

$_ZZ8multiplyIdEvPKT_S2_PS0_iE4left = comdat any

$_ZZ8multiplyIdEvPKT_S2_PS0_iE5right = comdat any

@_ZZ8multiplyIfEvPKT_S2_PS0_iE4left = linkonce_odr dso_local local_unnamed_addr addrspace(3) global [4 x [4 x float]] undef, comdat, align 4
@_ZZ8multiplyIfEvPKT_S2_PS0_iE5right = linkonce_odr dso_local local_unnamed_addr addrspace(3) global [4 x [4 x float]] undef, comdat, align 4
@_ZZ8multiplyIdEvPKT_S2_PS0_iE4left = linkonce_odr dso_local local_unnamed_addr addrspace(3) global [4 x [4 x double]] undef, comdat, align 8
@_ZZ8multiplyIdEvPKT_S2_PS0_iE5right = linkonce_odr dso_local local_unnamed_addr addrspace(3) global [4 x [4 x double]] undef, comdat, align 8

; Function Attrs: convergent nounwind
define dso_local void @_Z8multiplyIfEvPKT_S2_PS0_i(float* nocapture readonly %a, float* nocapture readonly %b, float* nocapture %c, i32 %n) local_unnamed_addr #0 comdat {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !5
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.y(), !range !5
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y(), !range !6
  %mul = shl nuw nsw i32 %2, 2
  %add = add nuw nsw i32 %mul, %1
  %3 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !7
  %mul1 = shl nsw i32 %3, 2
  %add2 = add nuw nsw i32 %mul1, %0
  %cmp76 = icmp sgt i32 %n, 0
  %mul3 = mul nsw i32 %add, %n
  br i1 %cmp76, label %for.body.lr.ph, label %for.cond.cleanup

for.body.lr.ph:                                   ; preds = %entry
  %add4 = add i32 %mul3, %0
  %4 = zext i32 %1 to i64
  %5 = zext i32 %0 to i64
  %arrayidx968 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 %5
  %6 = bitcast float addrspace(3)* %arrayidx968 to i32 addrspace(3)*
  %7 = addrspacecast i32 addrspace(3)* %6 to i32*
  %arrayidx1870 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE5right, i64 0, i64 %4, i64 %5
  %8 = bitcast float addrspace(3)* %arrayidx1870 to i32 addrspace(3)*
  %9 = addrspacecast i32 addrspace(3)* %8 to i32*
  %arrayidx2671 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 0
  %arrayidx26 = addrspacecast float addrspace(3)* %arrayidx2671 to float*
  %arrayidx3073 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE5right, i64 0, i64 0, i64 %5
  %arrayidx30 = addrspacecast float addrspace(3)* %arrayidx3073 to float*
  %arrayidx2671.1 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 1
  %arrayidx26.1 = addrspacecast float addrspace(3)* %arrayidx2671.1 to float*
  %arrayidx3073.1 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE5right, i64 0, i64 1, i64 %5
  %arrayidx30.1 = addrspacecast float addrspace(3)* %arrayidx3073.1 to float*
  %arrayidx2671.2 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 2
  %arrayidx26.2 = addrspacecast float addrspace(3)* %arrayidx2671.2 to float*
  %arrayidx3073.2 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE5right, i64 0, i64 2, i64 %5
  %arrayidx30.2 = addrspacecast float addrspace(3)* %arrayidx3073.2 to float*
  %arrayidx2671.3 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 3
  %arrayidx26.3 = addrspacecast float addrspace(3)* %arrayidx2671.3 to float*
  %arrayidx3073.3 = getelementptr inbounds [4 x [4 x float]], [4 x [4 x float]] addrspace(3)* @_ZZ8multiplyIfEvPKT_S2_PS0_iE5right, i64 0, i64 3, i64 %5
  %arrayidx30.3 = addrspacecast float addrspace(3)* %arrayidx3073.3 to float*
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  %sum.0.lcssa = phi float [ 0.000000e+00, %entry ], [ %add32.3, %for.body ]
  %add37 = add nsw i32 %mul3, %add2
  %idxprom38 = sext i32 %add37 to i64
  %arrayidx39 = getelementptr inbounds float, float* %c, i64 %idxprom38
  store float %sum.0.lcssa, float* %arrayidx39, align 4, !tbaa !8
  ret void

for.body:                                         ; preds = %for.body.lr.ph, %for.body
  %base.078 = phi i32 [ 0, %for.body.lr.ph ], [ %add34, %for.body ]
  %sum.077 = phi float [ 0.000000e+00, %for.body.lr.ph ], [ %add32.3, %for.body ]
  %add5 = add i32 %add4, %base.078
  %idxprom = sext i32 %add5 to i64
  %arrayidx = getelementptr inbounds float, float* %a, i64 %idxprom
  %10 = bitcast float* %arrayidx to i32*
  %11 = load i32, i32* %10, align 4, !tbaa !8
  store i32 %11, i32* %7, align 4, !tbaa !8
  %add10 = add nuw nsw i32 %base.078, %1
  %mul11 = mul nsw i32 %add10, %n
  %add12 = add nsw i32 %mul11, %add2
  %idxprom13 = sext i32 %add12 to i64
  %arrayidx14 = getelementptr inbounds float, float* %b, i64 %idxprom13
  %12 = bitcast float* %arrayidx14 to i32*
  %13 = load i32, i32* %12, align 4, !tbaa !8
  store i32 %13, i32* %9, align 4, !tbaa !8
  tail call void @llvm.nvvm.barrier0()
  %14 = load float, float* %arrayidx26, align 4, !tbaa !8
  %15 = load float, float* %arrayidx30, align 4, !tbaa !8
  %mul31 = fmul contract float %14, %15
  %add32 = fadd contract float %sum.077, %mul31
  %16 = load float, float* %arrayidx26.1, align 4, !tbaa !8
  %17 = load float, float* %arrayidx30.1, align 4, !tbaa !8
  %mul31.1 = fmul contract float %16, %17
  %add32.1 = fadd contract float %add32, %mul31.1
  %18 = load float, float* %arrayidx26.2, align 4, !tbaa !8
  %19 = load float, float* %arrayidx30.2, align 4, !tbaa !8
  %mul31.2 = fmul contract float %18, %19
  %add32.2 = fadd contract float %add32.1, %mul31.2
  %20 = load float, float* %arrayidx26.3, align 4, !tbaa !8
  %21 = load float, float* %arrayidx30.3, align 4, !tbaa !8
  %mul31.3 = fmul contract float %20, %21
  %add32.3 = fadd contract float %add32.2, %mul31.3
  tail call void @llvm.nvvm.barrier0()
  %add34 = add nuw nsw i32 %base.078, 4
  %cmp = icmp slt i32 %add34, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.y() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.y() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: convergent nounwind
declare void @llvm.nvvm.barrier0() #2

; Function Attrs: convergent nounwind
define dso_local void @_Z8multiplyIdEvPKT_S2_PS0_i(double* nocapture readonly %a, double* nocapture readonly %b, double* nocapture %c, i32 %n) local_unnamed_addr #0 comdat {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !5
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.y(), !range !5
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y(), !range !6
  %mul = shl nuw nsw i32 %2, 2
  %add = add nuw nsw i32 %mul, %1
  %3 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !7
  %mul1 = shl nsw i32 %3, 2
  %add2 = add nuw nsw i32 %mul1, %0
  %cmp76 = icmp sgt i32 %n, 0
  %mul3 = mul nsw i32 %add, %n
  br i1 %cmp76, label %for.body.lr.ph, label %for.cond.cleanup

for.body.lr.ph:                                   ; preds = %entry
  %add4 = add i32 %mul3, %0
  %4 = zext i32 %1 to i64
  %5 = zext i32 %0 to i64
  %arrayidx968 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 %5
  %6 = bitcast double addrspace(3)* %arrayidx968 to i64 addrspace(3)*
  %7 = addrspacecast i64 addrspace(3)* %6 to i64*
  %arrayidx1870 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE5right, i64 0, i64 %4, i64 %5
  %8 = bitcast double addrspace(3)* %arrayidx1870 to i64 addrspace(3)*
  %9 = addrspacecast i64 addrspace(3)* %8 to i64*
  %arrayidx2671 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 0
  %arrayidx26 = addrspacecast double addrspace(3)* %arrayidx2671 to double*
  %arrayidx3073 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE5right, i64 0, i64 0, i64 %5
  %arrayidx30 = addrspacecast double addrspace(3)* %arrayidx3073 to double*
  %arrayidx2671.1 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 1
  %arrayidx26.1 = addrspacecast double addrspace(3)* %arrayidx2671.1 to double*
  %arrayidx3073.1 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE5right, i64 0, i64 1, i64 %5
  %arrayidx30.1 = addrspacecast double addrspace(3)* %arrayidx3073.1 to double*
  %arrayidx2671.2 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 2
  %arrayidx26.2 = addrspacecast double addrspace(3)* %arrayidx2671.2 to double*
  %arrayidx3073.2 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE5right, i64 0, i64 2, i64 %5
  %arrayidx30.2 = addrspacecast double addrspace(3)* %arrayidx3073.2 to double*
  %arrayidx2671.3 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE4left, i64 0, i64 %4, i64 3
  %arrayidx26.3 = addrspacecast double addrspace(3)* %arrayidx2671.3 to double*
  %arrayidx3073.3 = getelementptr inbounds [4 x [4 x double]], [4 x [4 x double]] addrspace(3)* @_ZZ8multiplyIdEvPKT_S2_PS0_iE5right, i64 0, i64 3, i64 %5
  %arrayidx30.3 = addrspacecast double addrspace(3)* %arrayidx3073.3 to double*
  br label %for.body

for.cond.cleanup:                                 ; preds = %for.body, %entry
  %sum.0.lcssa = phi double [ 0.000000e+00, %entry ], [ %add32.3, %for.body ]
  %add37 = add nsw i32 %mul3, %add2
  %idxprom38 = sext i32 %add37 to i64
  %arrayidx39 = getelementptr inbounds double, double* %c, i64 %idxprom38
  store double %sum.0.lcssa, double* %arrayidx39, align 8, !tbaa !12
  ret void

for.body:                                         ; preds = %for.body.lr.ph, %for.body
  %base.078 = phi i32 [ 0, %for.body.lr.ph ], [ %add34, %for.body ]
  %sum.077 = phi double [ 0.000000e+00, %for.body.lr.ph ], [ %add32.3, %for.body ]
  %add5 = add i32 %add4, %base.078
  %idxprom = sext i32 %add5 to i64
  %arrayidx = getelementptr inbounds double, double* %a, i64 %idxprom
  %10 = bitcast double* %arrayidx to i64*
  %11 = load i64, i64* %10, align 8, !tbaa !12
  store i64 %11, i64* %7, align 8, !tbaa !12
  %add10 = add nuw nsw i32 %base.078, %1
  %mul11 = mul nsw i32 %add10, %n
  %add12 = add nsw i32 %mul11, %add2
  %idxprom13 = sext i32 %add12 to i64
  %arrayidx14 = getelementptr inbounds double, double* %b, i64 %idxprom13
  %12 = bitcast double* %arrayidx14 to i64*
  %13 = load i64, i64* %12, align 8, !tbaa !12
  store i64 %13, i64* %9, align 8, !tbaa !12
  tail call void @llvm.nvvm.barrier0()
  %14 = load double, double* %arrayidx26, align 8, !tbaa !12
  %15 = load double, double* %arrayidx30, align 8, !tbaa !12
  %mul31 = fmul contract double %14, %15
  %add32 = fadd contract double %sum.077, %mul31
  %16 = load double, double* %arrayidx26.1, align 8, !tbaa !12
  %17 = load double, double* %arrayidx30.1, align 8, !tbaa !12
  %mul31.1 = fmul contract double %16, %17
  %add32.1 = fadd contract double %add32, %mul31.1
  %18 = load double, double* %arrayidx26.2, align 8, !tbaa !12
  %19 = load double, double* %arrayidx30.2, align 8, !tbaa !12
  %mul31.2 = fmul contract double %18, %19
  %add32.2 = fadd contract double %add32.1, %mul31.2
  %20 = load double, double* %arrayidx26.3, align 8, !tbaa !12
  %21 = load double, double* %arrayidx30.3, align 8, !tbaa !12
  %mul31.3 = fmul contract double %20, %21
  %add32.3 = fadd contract double %add32.2, %mul31.3
  tail call void @llvm.nvvm.barrier0()
  %add34 = add nuw nsw i32 %base.078, 4
  %cmp = icmp slt i32 %add34, %n
  br i1 %cmp, label %for.body, label %for.cond.cleanup
}

attributes #0 = { convergent nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { nounwind readnone }
attributes #2 = { convergent nounwind }

!nvvm.annotations = !{!0, !1}
!llvm.module.flags = !{!2, !3}
!llvm.ident = !{!4}

!0 = !{void (float*, float*, float*, i32)* @_Z8multiplyIfEvPKT_S2_PS0_i, !"kernel", i32 1}
!1 = !{void (double*, double*, double*, i32)* @_Z8multiplyIdEvPKT_S2_PS0_i, !"kernel", i32 1}
!2 = !{i32 1, !"wchar_size", i32 4}
!3 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!4 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!5 = !{i32 0, i32 1024}
!6 = !{i32 0, i32 65535}
!7 = !{i32 0, i32 2147483647}
!8 = !{!9, !9, i64 0}
!9 = !{!"float", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C++ TBAA"}
!12 = !{!13, !13, i64 0}
!13 = !{!"double", !10, i64 0}

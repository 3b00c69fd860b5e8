; ModuleID = 'reduction.cu'
source_filename = "reduction.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@partial = external dso_local local_unnamed_addr addrspace(3) global [0 x float], align 4

; Function Attrs: convergent nounwind
define dso_local void @block_sum(float* nocapture readonly %in, i32 %n, float* nocapture %sums) local_unnamed_addr #0 {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !6
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !7
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !8
  %mul = mul nsw i32 %2, %1
  %add = add nuw nsw i32 %mul, %0
  %cmp = icmp slt i32 %add, %n
  br i1 %cmp, label %cond.true, label %cond.end

cond.true:                                        ; preds = %entry
  %3 = zext i32 %add to i64
  %arrayidx = getelementptr inbounds float, float* %in, i64 %3
  %4 = load float, float* %arrayidx, align 4, !tbaa !9
  br label %cond.end

cond.end:                                         ; preds = %entry, %cond.true
  %cond = phi float [ %4, %cond.true ], [ 0.000000e+00, %entry ]
  %5 = zext i32 %0 to i64
  %arrayidx227 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %5
  %arrayidx2 = addrspacecast float addrspace(3)* %arrayidx227 to float*
  store float %cond, float* %arrayidx2, align 4, !tbaa !9
  tail call void @llvm.nvvm.barrier0()
  %cmp4 = icmp ult i32 %0, 128
  br i1 %cmp4, label %if.then, label %if.end

if.then:                                          ; preds = %cond.end
  %add5 = add nuw nsw i32 %0, 128
  %6 = zext i32 %add5 to i64
  %arrayidx728 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %6
  %arrayidx7 = addrspacecast float addrspace(3)* %arrayidx728 to float*
  %7 = load float, float* %arrayidx7, align 4, !tbaa !9
  %8 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10 = fadd contract float %7, %8
  store float %add10, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end

if.end:                                           ; preds = %if.then, %cond.end
  tail call void @llvm.nvvm.barrier0()
  %cmp4.1 = icmp ult i32 %0, 64
  br i1 %cmp4.1, label %if.then.1, label %if.end.1

if.then12:                                        ; preds = %if.end.7
  %9 = zext i32 %1 to i64
  %arrayidx14 = getelementptr inbounds float, float* %sums, i64 %9
  %10 = bitcast float* %arrayidx14 to i32*
  %11 = load i32, i32* addrspacecast (i32 addrspace(3)* bitcast ([0 x float] addrspace(3)* @partial to i32 addrspace(3)*) to i32*), align 4, !tbaa !9
  store i32 %11, i32* %10, align 4, !tbaa !9
  br label %if.end15

if.end15:                                         ; preds = %if.then12, %if.end.7
  ret void

if.then.1:                                        ; preds = %if.end
  %add5.1 = add nuw nsw i32 %0, 64
  %12 = zext i32 %add5.1 to i64
  %arrayidx728.1 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %12
  %arrayidx7.1 = addrspacecast float addrspace(3)* %arrayidx728.1 to float*
  %13 = load float, float* %arrayidx7.1, align 4, !tbaa !9
  %14 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.1 = fadd contract float %13, %14
  store float %add10.1, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.1

if.end.1:                                         ; preds = %if.then.1, %if.end
  tail call void @llvm.nvvm.barrier0()
  %cmp4.2 = icmp ult i32 %0, 32
  br i1 %cmp4.2, label %if.then.2, label %if.end.2

if.then.2:                                        ; preds = %if.end.1
  %add5.2 = add nuw nsw i32 %0, 32
  %15 = zext i32 %add5.2 to i64
  %arrayidx728.2 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %15
  %arrayidx7.2 = addrspacecast float addrspace(3)* %arrayidx728.2 to float*
  %16 = load float, float* %arrayidx7.2, align 4, !tbaa !9
  %17 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.2 = fadd contract float %16, %17
  store float %add10.2, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.2

if.end.2:                                         ; preds = %if.then.2, %if.end.1
  tail call void @llvm.nvvm.barrier0()
  %cmp4.3 = icmp ult i32 %0, 16
  br i1 %cmp4.3, label %if.then.3, label %if.end.3

if.then.3:                                        ; preds = %if.end.2
  %add5.3 = add nuw nsw i32 %0, 16
  %18 = zext i32 %add5.3 to i64
  %arrayidx728.3 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %18
  %arrayidx7.3 = addrspacecast float addrspace(3)* %arrayidx728.3 to float*
  %19 = load float, float* %arrayidx7.3, align 4, !tbaa !9
  %20 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.3 = fadd contract float %19, %20
  store float %add10.3, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.3

if.end.3:                                         ; preds = %if.then.3, %if.end.2
  tail call void @llvm.nvvm.barrier0()
  %cmp4.4 = icmp ult i32 %0, 8
  br i1 %cmp4.4, label %if.then.4, label %if.end.4

if.then.4:                                        ; preds = %if.end.3
  %add5.4 = add nuw nsw i32 %0, 8
  %21 = zext i32 %add5.4 to i64
  %arrayidx728.4 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %21
  %arrayidx7.4 = addrspacecast float addrspace(3)* %arrayidx728.4 to float*
  %22 = load float, float* %arrayidx7.4, align 4, !tbaa !9
  %23 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.4 = fadd contract float %22, %23
  store float %add10.4, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.4

if.end.4:                                         ; preds = %if.then.4, %if.end.3
  tail call void @llvm.nvvm.barrier0()
  %cmp4.5 = icmp ult i32 %0, 4
  br i1 %cmp4.5, label %if.then.5, label %if.end.5

if.then.5:                                        ; preds = %if.end.4
  %add5.5 = add nuw nsw i32 %0, 4
  %24 = zext i32 %add5.5 to i64
  %arrayidx728.5 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %24
  %arrayidx7.5 = addrspacecast float addrspace(3)* %arrayidx728.5 to float*
  %25 = load float, float* %arrayidx7.5, align 4, !tbaa !9
  %26 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.5 = fadd contract float %25, %26
  store float %add10.5, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.5

if.end.5:                                         ; preds = %if.then.5, %if.end.4
  tail call void @llvm.nvvm.barrier0()
  %cmp4.6 = icmp ult i32 %0, 2
  br i1 %cmp4.6, label %if.then.6, label %if.end.6

if.then.6:                                        ; preds = %if.end.5
  %add5.6 = add nuw nsw i32 %0, 2
  %27 = zext i32 %add5.6 to i64
  %arrayidx728.6 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %27
  %arrayidx7.6 = addrspacecast float addrspace(3)* %arrayidx728.6 to float*
  %28 = load float, float* %arrayidx7.6, align 4, !tbaa !9
  %29 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.6 = fadd contract float %28, %29
  store float %add10.6, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.6

if.end.6:                                         ; preds = %if.then.6, %if.end.5
  tail call void @llvm.nvvm.barrier0()
  %cmp4.7 = icmp eq i32 %0, 0
  br i1 %cmp4.7, label %if.then.7, label %if.end.7

if.then.7:                                        ; preds = %if.end.6
  %add5.7 = add nuw nsw i32 %0, 1
  %30 = zext i32 %add5.7 to i64
  %arrayidx728.7 = getelementptr inbounds [0 x float], [0 x float] addrspace(3)* @partial, i64 0, i64 %30
  %arrayidx7.7 = addrspacecast float addrspace(3)* %arrayidx728.7 to float*
  %31 = load float, float* %arrayidx7.7, align 4, !tbaa !9
  %32 = load float, float* %arrayidx2, align 4, !tbaa !9
  %add10.7 = fadd contract float %31, %32
  store float %add10.7, float* %arrayidx2, align 4, !tbaa !9
  br label %if.end.7

if.end.7:                                         ; preds = %if.then.7, %if.end.6
  tail call void @llvm.nvvm.barrier0()
  %cmp11 = icmp eq i32 %0, 0
  br i1 %cmp11, label %if.then12, label %if.end15
}

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nounwind readnone
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #1

; Function Attrs: convergent nounwind
declare void @llvm.nvvm.barrier0() #2

attributes #0 = { convergent nounwind "correctly-rounded-divide-sqrt-fp-math"="false" "disable-tail-calls"="false" "less-precise-fpmad"="false" "min-legal-vector-width"="0" "no-frame-pointer-elim"="true" "no-frame-pointer-elim-non-leaf" "no-infs-fp-math"="false" "no-jump-tables"="false" "no-nans-fp-math"="false" "no-signed-zeros-fp-math"="false" "no-trapping-math"="false" "stack-protector-buffer-size"="8" "target-cpu"="sm_70" "target-features"="+ptx32,+sm_70" "unsafe-fp-math"="false" "use-soft-float"="false" }
attributes #1 = { nounwind readnone }
attributes #2 = { convergent nounwind }

!nvvm.annotations = !{!0, !1, !2}
!llvm.module.flags = !{!3, !4}
!llvm.ident = !{!5}

!0 = !{void (float*, i32, float*)* @block_sum, !"kernel", i32 1}
!1 = !{void (float*, i32, float*)* @block_sum, !"maxntidx", i32 256}
!2 = !{void (float*, i32, float*)* @block_sum, !"minctasm", i32 2}
!3 = !{i32 1, !"wchar_size", i32 4}
!4 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!5 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!6 = !{i32 0, i32 1024}
!7 = !{i32 0, i32 2147483647}
!8 = !{i32 1, i32 1025}
!9 = !{!10, !10, i64 0}
!10 = !{!"float", !11, i64 0}
!11 = !{!"omnipotent char", !12, i64 0}
!12 = !{!"Simple C++ TBAA"}

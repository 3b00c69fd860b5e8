; ModuleID = 'histogram.cu'
source_filename = "histogram.cu"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@total = dso_local addrspace(1) externally_initialized global i64 0, align 8
@brightest = dso_local addrspace(1) externally_initialized global i32 0, align 4
@checksum = dso_local addrspace(1) externally_initialized global i32 0, align 4
@_ZZ9histogramE5local = internal addrspace(3) global [256 x i32] undef, align 4

; Function Attrs: convergent nounwind
define dso_local void @histogram(i8* nocapture readonly %pixels, i32* nocapture %bins) local_unnamed_addr #0 {
entry:
  %0 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !range !4
  %1 = tail call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x(), !range !5
  %2 = tail call i32 @llvm.nvvm.read.ptx.sreg.ntid.x(), !range !6
  %mul = mul nsw i32 %2, %1
  %add = add nuw nsw i32 %mul, %0
  %3 = zext i32 %add to i64
  %arrayidx = getelementptr inbounds i8, i8* %pixels, i64 %3
  %4 = load i8, i8* %arrayidx, align 1, !tbaa !7
  %conv = zext i8 %4 to i32
  %5 = zext i32 %0 to i64
  %arrayidx224 = getelementptr inbounds [256 x i32], [256 x i32] addrspace(3)* @_ZZ9histogramE5local, i64 0, i64 %5
  %arrayidx2 = addrspacecast i32 addrspace(3)* %arrayidx224 to i32*
  store i32 0, i32* %arrayidx2, align 4, !tbaa !10
  tail call void @llvm.nvvm.barrier0()
  %idxprom3 = zext i8 %4 to i64
  %arrayidx425 = getelementptr inbounds [256 x i32], [256 x i32] addrspace(3)* @_ZZ9histogramE5local, i64 0, i64 %idxprom3
  %arrayidx4 = addrspacecast i32 addrspace(3)* %arrayidx425 to i32*
  %6 = atomicrmw add i32* %arrayidx4, i32 1 seq_cst
  %7 = atomicrmw add i64* addrspacecast (i64 addrspace(1)* @total to i64*), i64 %idxprom3 seq_cst
  %8 = atomicrmw max i32* addrspacecast (i32 addrspace(1)* @brightest to i32*), i32 %conv seq_cst
  %9 = load i32, i32* addrspacecast (i32 addrspace(1)* @checksum to i32*), align 4, !tbaa !10
  br label %do.body

do.body:                                          ; preds = %do.body, %entry
  %seen.0 = phi i32 [ %9, %entry ], [ %11, %do.body ]
  %mul6 = mul nsw i32 %seen.0, 31
  %add7 = add nsw i32 %mul6, %conv
  %10 = cmpxchg i32* addrspacecast (i32 addrspace(1)* @checksum to i32*), i32 %seen.0, i32 %add7 seq_cst seq_cst
  %11 = extractvalue { i32, i1 } %10, 0
  %cmp = extractvalue { i32, i1 } %10, 1
  br i1 %cmp, label %do.end, label %do.body

do.end:                                           ; preds = %do.body
  tail call void @llvm.nvvm.barrier0()
  %arrayidx9 = getelementptr inbounds i32, i32* %bins, i64 %5
  %12 = load i32, i32* %arrayidx2, align 4, !tbaa !10
  %13 = atomicrmw add i32* %arrayidx9, i32 %12 seq_cst
  ret void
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

!nvvm.annotations = !{!0}
!llvm.module.flags = !{!1, !2}
!llvm.ident = !{!3}

!0 = !{void (i8*, i32*)* @histogram, !"kernel", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!3 = !{!"clang version 8.0.0 (tags/RELEASE_800/final)"}
!4 = !{i32 0, i32 1024}
!5 = !{i32 0, i32 2147483647}
!6 = !{i32 1, i32 1025}
!7 = !{!8, !8, i64 0}
!8 = !{!"omnipotent char", !9, i64 0}
!9 = !{!"Simple C++ TBAA"}
!10 = !{!11, !11, i64 0}
!11 = !{!"int", !8, i64 0}
